#!/bin/bash
# Writes `kernel` and `system.cpio` in the current directory, from the amd64 packages of this host's Debian.
set -euo pipefail

# What the tests that run on x86-64 need, beside Debian's essential packages.
packages='busybox mawk procps mount python3 jq sqlite3 git zsh zstd tabix redis-server strace
  gcc libc6-dev libatomic1 tesseract-ocr librsvg2-bin fonts-dejavu-core
  binutils-aarch64-linux-gnu linux-libc-dev-arm64-cross linux-libc-dev-amd64-cross'

# apt gets a state of its own, in which nothing is installed and the processor is amd64.
mkdir -p apt/{lists,archives}/partial
touch apt/status
apt=(apt-get -qq -o APT::Architecture=amd64 -o APT::Architectures=amd64 -o APT::Sandbox::User="$(id -un)"
  -o Dir::State="$PWD/apt" -o Dir::State::status="$PWD/apt/status" -o Dir::Cache="$PWD/apt")
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends '?essential' linux-image-cloud-amd64 $packages

mkdir -p root/{dev,proc,sys,tmp,root}
for folder in bin sbin lib lib64; do
  mkdir -p root/usr/$folder
  ln -s usr/$folder root/$folder
done
for package in apt/archives/*.deb; do
  dpkg-deb --fsys-tarfile "$package" | tar -xC root --keep-directory-symlink \
    --exclude='*/lib/modules' --exclude=./usr/share/{doc,info,locale,man}
done

# The packages' own scripts cannot run here, so this does the little of their work that is needed.
ln -s mawk root/usr/bin/awk
ln -s gcc root/usr/bin/cc
cp root/usr/share/base-passwd/passwd.master root/etc/passwd
cp root/usr/share/base-passwd/group.master root/etc/group
echo '127.0.0.1 localhost' >root/etc/hosts

mv root/boot/vmlinuz-* kernel
(cd root && find . | cpio --quiet --create --format=newc --owner=0:0) >system.cpio
rm -rf apt root
