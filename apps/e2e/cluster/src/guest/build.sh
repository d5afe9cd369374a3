#!/usr/bin/env bash
# Makes the guest's kernel, initramfs and root disk. Run it as root on Debian, with mmdebstrap and e2fsprogs.
# Usage: build.sh <folder> <programs to copy in...>
set -euo pipefail
here=$(dirname "$(realpath "$0")")
out=$1
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
root=$work/root

mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | sed -n 1p)
packages=busybox-static,conntrack,containerd,containernetworking-plugins,docker.io,iproute2,iptables,kmod,mount,socat
mmdebstrap --quiet --variant=essential --include="$packages" bookworm "$root" "$mirror"
install -D -t "$root/usr/local/bin" "${@:2}"

# Unpacked and not installed, since that would build an initramfs for real hardware.
kernel=$(apt-cache depends linux-image-cloud-amd64 | grep -oP 'Depends: linux-image-\K\S+')
(cd "$work" && apt-get download -qq -o APT::Sandbox::User=root "linux-image-$kernel" && dpkg -x linux-image-*.deb kernel)
cp -a "$work/kernel/lib/modules" "$root/lib/"
chroot "$root" depmod "$kernel"

mkdir -p "$work"/initramfs/{bin,dev,modules,root}
cp "$root/bin/busybox" "$work/initramfs/bin/"
install "$here/initramfs.sh" "$work/initramfs/init"
chroot "$root" modprobe --set-version "$kernel" --show-depends --all virtio_pci virtio_blk | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
  nl -v10 | while read -r order module; do cp "$root$module" "$work/initramfs/modules/$order.ko"; done

mkdir -p "$out"
cp "$work/kernel/boot/vmlinuz-$kernel" "$out/kernel"
(cd "$work/initramfs" && find . | bin/busybox cpio -o -H newc >"$out/initramfs" 2>/dev/null)
mkfs.ext4 -q -F -d "$root" "$out/root.new" 16G
mv "$out/root.new" "$out/root"
