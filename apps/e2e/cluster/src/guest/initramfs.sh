#!/bin/busybox sh
# Mounts the root disk, and hands over to init.sh on the disk that holds this run's settings.
busybox mount -t devtmpfs dev /dev
for module in /modules/*; do busybox insmod "$module"; done
until [ -e /dev/vdb ]; do busybox sleep 0.1; done
busybox mount -t ext4 -o noatime /dev/vda /root
busybox mount -t ext4 /dev/vdb /root/mnt
exec busybox switch_root /root /bin/sh /mnt/init.sh
