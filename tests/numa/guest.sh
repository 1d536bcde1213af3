#!/usr/bin/env bash
# Boots the distribution's kernel in QEMU with real NUMA nodes, and runs a script there on this machine's files.
#   guest.sh LAYOUT FOLDER
# FOLDER/job.sh runs in /mnt, which is FOLDER and the only place that it can write to and keep.
set -euo pipefail
layout=$1
folder=$2
cache=${GCTAP_RUNTIMES:-$HOME/.cache/gctap}/numa-guest

make_boot_files() {
  local package version scratch
  scratch=$(mktemp -d)
  package=$(apt-cache depends linux-image-amd64 | sed -n 's/.*Depends: \(linux-image-[0-9].*\)/\1/p')
  version=${package#linux-image-}
  cd "$scratch"
  apt-get download -qq "$package"
  dpkg-deb --extract ./*.deb unpacked
  depmod --basedir unpacked "$version"

  mkdir -p ramdisk/{bin,root} "$cache"
  cp /bin/busybox ramdisk/bin
  {
    echo '#!/bin/busybox sh'
    modprobe --dirname unpacked --set-version "$version" --show-depends --all virtio_pci 9pnet_virtio 9p |
      while read -r verb module _; do
        [[ $verb == insmod && ! -e ramdisk/${module##*/} ]] || continue
        cp "$module" ramdisk
        echo "/bin/busybox insmod /${module##*/}"
      done
    cat <<'INIT'
/bin/busybox mount -t 9p -o ro,trans=virtio,cache=loose,msize=262144 machine /root
/bin/busybox mount -t 9p -o trans=virtio,msize=262144 folder /root/mnt
for mount in proc:proc sysfs:sys devtmpfs:dev tmpfs:tmp; do
  /bin/busybox mount -t "${mount%:*}" none "/root/${mount#*:}"
done
/bin/busybox chroot /root /bin/sh -c 'cd /mnt; PATH=/usr/bin:/bin sh -e job.sh >job.log 2>&1 && touch job.done'
/bin/busybox poweroff -f
INIT
  } >ramdisk/init
  chmod +x ramdisk/init
  cp "unpacked/boot/vmlinuz-$version" "$cache/kernel"
  (cd ramdisk && find . | cpio --create --format newc --quiet) >"$cache/ramdisk"
  rm -rf "$scratch"
}
[[ -s $cache/ramdisk ]] || (make_boot_files)

memory() { machine+=(-object "memory-backend-ram,id=$1,size=1G"); }
machine=()
memory first
case $layout in
  two)
    memory second
    machine+=(-m 2G -numa "node,cpus=0,memdev=first" -numa "node,cpus=1,memdev=second") ;;
  memoryless)
    machine+=(-m 1G -numa "node,cpus=0,memdev=first" -numa "node,cpus=1") ;;
  cpuless)
    memory second
    machine+=(-m 2G -numa "node,cpus=0-1,memdev=first" -numa "node,memdev=second") ;;
esac

timeout 900 qemu-system-x86_64 -accel tcg -cpu Nehalem -smp 2,sockets=2 "${machine[@]}" -nographic -nic none -no-reboot \
  -kernel "$cache/kernel" -initrd "$cache/ramdisk" -append 'console=ttyS0 panic=-1 quiet numa_balancing=disable' \
  -virtfs local,path=/,mount_tag=machine,security_model=none,readonly=on,multidevs=remap \
  -virtfs "local,path=$folder,mount_tag=folder,security_model=none" </dev/null >"$folder/console.log"
[[ -e $folder/job.done ]] || { tail "$folder"/{console,job}.log >&2; exit 1; }
