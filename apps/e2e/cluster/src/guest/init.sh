#!/bin/sh
# The guest's first process. It sets the machine up, and then runs role.sh from the same disk.
export PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mkdir -p /dev/pts /dev/shm /state
mount -t devpts pts /dev/pts
mount -t tmpfs shm /dev/shm
mount -t tmpfs run /run
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t ext4 -o noatime /dev/vdc /state
mount --make-rshared /
modprobe -a virtio_net virtio_rng overlay br_netfilter veth nf_conntrack
echo 1 >/proc/sys/net/ipv4/ip_forward
echo "127.0.0.1 localhost" >/etc/hosts
echo "nameserver 10.0.2.15" >/etc/resolv.conf
cat /proc/sys/kernel/random/uuid | tr -d - >/etc/machine-id
ip link set lo up
ip address add 10.0.2.15/24 dev eth0
ip link set eth0 up
ip route add default via 10.0.2.2

. /mnt/role.sh

# The console is the harness's pipe: it runs each line, and powers off at "exit".
while read -r line && [ "$line" != exit ]; do eval "$line"; done
sync
busybox poweroff -f
