#!/bin/bash
# usage: run.sh FOLDER KERNEL:PROCESSOR...
#
# Boots each machine with the programs in FOLDER/programs, lets it record, and checks the results
# with this machine's ana. They stay in FOLDER/results-KERNEL, with what the console showed.
set -euo pipefail

top=$(realpath "$1")
shift
libraries=lib/aarch64-linux-gnu

make_initramfs() {
    local root=$top/root
    rm -rf "$root"
    mkdir -p "$root"/{bin,dev,etc,proc,sys,src/tests,"$libraries"}
    mkdir -m 1777 "$root/tmp"
    cp -a "$top"/sysroot/{,usr/}"$libraries"/*.so* "$root/$libraries"
    cp -a "$top"/sysroot/lib/ld-* "$root/lib"
    cp "$top/sysroot/bin/busybox" "$root/bin"
    ln -s busybox "$root/bin/sh"
    # At the same path as here, where this machine's ana will look for them.
    cp -r --parents "$top/programs" "$root"
    ln -s "$top/programs" "$root/programs"
    cp tools/emulated/init "$root"
    cp -r tests/hardware "$root/src/tests"
    echo 'nobody:x:65534:65534::/tmp:/bin/sh' >"$root/etc/passwd"
    echo 'nogroup:x:65534:' >"$root/etc/group"
    chmod -R a+rX "$root"
    (cd "$root" && find . | cpio --quiet --create --format=newc --owner=0:0) >"$top/initramfs"
    rm -rf "$root"
}

# With -icount the guest's clock and its cycle counter advance by one with each instruction, so what
# it measures does not depend on how fast or how busy this machine is.
boot() {
    timeout --foreground 600 qemu-system-aarch64 -machine virt -cpu "$2,pmu=on" -m 1024 \
        -icount shift=0,sleep=off -nic none -nographic -no-reboot \
        -kernel "$top/vmlinuz-$1" -initrd "$top/initramfs" -append 'quiet panic=-1' </dev/null |
        tr -d '\r'
}

test_machine() {
    local kernel=${1%%:*} processor=${1#*:} started=$SECONDS
    local results=$top/results-$kernel
    rm -rf "$results"
    mkdir "$results"
    echo "Linux $kernel on an emulated ${processor%%,*}"
    if ! boot "$kernel" "$processor" >"$results/console" || ! grep -qx finished "$results/console"; then
        echo "The machine did not finish. Its last words:"
        grep -v '^result ' "$results/console" | tail -n 30
        return 1
    fi
    sed -n 's/^result //p' "$results/console" | base64 -d | tar -C "$results" -xz || return
    tests/hardware/check.py --emulated "$BUILD/ana" "$results" "$results/user" || return
    echo "That took $((SECONDS - started)) s."
}

make_initramfs
status=0
for machine; do
    test_machine "$machine" || status=1
done
exit $status
