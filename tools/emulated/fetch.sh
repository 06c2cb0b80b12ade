#!/bin/bash
# usage: fetch.sh FOLDER PACKAGE...
#
# Unpacks Debian 12's arm64 PACKAGEs, with all that they depend on, into FOLDER/sysroot, and its
# kernels into FOLDER/vmlinuz-VERSION. apt works on a state of its own, so nothing is installed and
# the system does not learn of another architecture. $DEBIAN_MIRROR replaces the default mirror.
set -euo pipefail

top=$(realpath -m "$1")
shift
state=$top/apt
mirror=${DEBIAN_MIRROR:-http://deb.debian.org/debian}
keyring=/usr/share/keyrings/debian-archive-keyring.gpg

kernels=(6.1:linux-image-cloud-arm64 6.12:linux-image-6.12-cloud-arm64)

echo "Downloading Debian's arm64 libraries and kernels into $top"
rm -rf "$state" "$top/sysroot"
mkdir -p "$state"/{lists,archives}/partial
: >"$state/status"
cat >"$state/sources.list" <<END
deb [signed-by=$keyring] $mirror bookworm main
deb [signed-by=$keyring] $mirror-security bookworm-security main
END
options=(-qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64
    -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
    -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
    -o APT::Install-Recommends=false -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=true
    -o Acquire::Languages=none -o Acquire::Retries=3)

apt-get "${options[@]}" --error-on=any update
apt-get "${options[@]}" --download-only --yes install "$@" >/dev/null
for package in "$state"/archives/*.deb; do
    dpkg-deb --extract "$package" "$top/sysroot"
done
# A link such as libm.so -> /lib/... would lead out into this machine's own files.
find "$top/sysroot" -name '*.so*' -lname '/*' | while read -r link; do
    ln --symbolic --relative --force "$top/sysroot$(readlink "$link")" "$link"
done

cd "$state"
for kernel in "${kernels[@]}"; do
    image=$(apt-cache "${options[@]}" depends "${kernel#*:}" |
        sed -n 's/^ *Depends: \(linux-image-.*\)/\1/p')
    apt-get "${options[@]}" download "$image"
    dpkg-deb --fsys-tarfile "$image"_*.deb |
        tar --extract --to-stdout --wildcards './boot/vmlinuz-*' >"$top/vmlinuz-${kernel%%:*}"
done
rm -rf "$state"
