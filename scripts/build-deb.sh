#!/bin/sh
# Usage: build-deb.sh BINARY FOLDER LLVM_VERSION
# Writes FOLDER/stayput_VERSION_ARCHITECTURE.deb. The same inputs give the same bytes.
set -eu
umask 022

binary=$(realpath "$1")
folder=$(realpath "$2")
llvm=$3
cd "$(dirname "$0")/.."
version=$("$binary" --version | cut -d ' ' -f 2)
: "${SOURCE_DATE_EPOCH:=$(stat -c %Y Cargo.toml)}"
export SOURCE_DATE_EPOCH

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
share=$root/usr/share

install -D -s "$binary" "$root/usr/bin/stayput"
for name in cc fc mpicc mpifc; do
    install -s "$(dirname "$binary")/stayput-$name" "$root/usr/bin"
done
install -D -m 644 LICENSE "$share/doc/stayput/copyright"
cp -R docs examples "$share/doc/stayput"
"$binary" manual "$share/man/man1"
gzip -9n "$share"/man/man1/*
for pair in bash:bash-completion/completions/stayput zsh:zsh/vendor-completions/_stayput \
    fish:fish/vendor_completions.d/stayput.fish; do
    mkdir -p "$(dirname "$share/${pair#*:}")"
    "$binary" completions "${pair%%:*}" >"$share/${pair#*:}"
done

mkdir "$work/debian" "$root/DEBIAN"
touch "$work/debian/control"
libraries=$(cd "$work" && dpkg-shlibdeps -O root/usr/bin/stayput)
cat >"$root/DEBIAN/control" <<END
Package: stayput
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEB_MAINTAINER:-The Stayput project}
Section: devel
Priority: optional
Installed-Size: $(du -sk --apparent-size "$root/usr" | cut -f 1)
Depends: ${libraries#shlibs:Depends=}, gcc, libc6-dev, libclang1-$llvm, libclang-common-$llvm-dev
Recommends: libopenmpi-dev, openmpi-bin, gfortran
Description: runs sequential C and Fortran loops on threads and MPI ranks
 Stayput stands in for the compiler. It runs marked loops on every core and
 every machine with the same results, and proves how little data they could move.
END
dpkg-deb --root-owner-group --build "$root" "$folder"
