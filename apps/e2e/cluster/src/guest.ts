import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Child, TempDir } from "@hexad/testing";
import { CACHE, HERE } from "./paths.ts";
import { startRegistry } from "./registry.ts";

/** Where the guest finds the ports of the host's loopback that it is given. It can reach nothing else. */
export const HOST = "10.0.2.100";

const makeDisk = (...args) => new Child("mkfs.ext4", ["-q", "-F", ...args]).output();

/**
 * Boots an emulated machine. `role` names its script in guest/, and `files` lie beside that in /mnt. `toGuest` maps
 * loopback ports to the guest's, and `toHost` maps ports of HOST to loopback ports.
 */
export async function startGuest(role, { files, toGuest, toHost = {} }) {
  const own = new TempDir();
  const script = (name) => readFileSync(join(HERE, "guest", `${name}.sh`));
  for (const [name, text] of Object.entries({ ...files, "init.sh": script("init"), "role.sh": script(role) }))
    own.write(`mnt/${name}`, text);
  await makeDisk("-d", own.join("mnt"), own.join("disk"), "8M");
  // Kept, since pulling the images takes minutes under emulation.
  const state = join(CACHE, `${role}-state`);
  if (!existsSync(state)) await makeDisk(state, "24G");

  const registry = await startRegistry();
  const forwards = [
    ...Object.entries(toGuest).map(([from, to]) => `hostfwd=tcp:127.0.0.1:${from}-10.0.2.15:${to}`),
    ...Object.entries({ ...toHost, 5000: registry.port }).map(
      ([from, to]) => `guestfwd=tcp:${HOST}:${from}-cmd:busybox nc 127.0.0.1 ${to}`,
    ),
  ];
  const disks = [`${join(CACHE, "guest", "root")},snapshot=on`, own.join("disk"), state];
  const qemu = new Child("qemu-system-x86_64", [
    ..."-accel tcg,thread=multi,tb-size=2048 -cpu Nehalem -smp 2 -m 10G -nodefaults -display none -no-reboot".split(
      " ",
    ),
    ..."-serial stdio -device virtio-rng-pci -device virtio-net-pci,netdev=net".split(" "),
    ...["-netdev", ["user,id=net,restrict=on,ipv6=off", ...forwards].join(",")],
    ...["-kernel", join(CACHE, "guest", "kernel"), "-initrd", join(CACHE, "guest", "initramfs")],
    ...["-append", "console=ttyS0 quiet panic=-1 mitigations=off apparmor=0 init_on_alloc=0 norandmaps"],
    ...disks.flatMap((disk) => ["-drive", `file=${disk},if=virtio,format=raw,cache=unsafe`]),
  ]);
  return {
    qemu,
    async [Symbol.asyncDispose]() {
      const timer = setTimeout(() => qemu.signal("SIGKILL"), 120_000);
      await qemu.run("exit\n");
      clearTimeout(timer);
      registry[Symbol.dispose]();
      await own[Symbol.asyncDispose]();
    },
  };
}
