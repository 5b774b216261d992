#!/bin/sh
# Installs the Debian packages that the linters, the tests or the benchmarks need, where they are missing.
set -eu
case $1 in
  test) wanted='python3:python3 sqlite3:sqlite3 cutadapt:cutadapt minimap2:minimap2 ruby:ruby csvsort:csvkit jq:jq mlr:miller seqkit:seqkit seqtk:seqtk bcftools:bcftools samtools:samtools minimap2:minimap2 bwa:bwa zstd:zstd xz:xz-utils bzip2:bzip2 ps:procps redis-server:redis-server tesseract:tesseract-ocr rsvg-convert:librsvg2-bin pngtopnm:netpbm openssl:openssl git:git blastn:ncbi-blast+ nginx:nginx-light bgzip:tabix lbzip2:lbzip2 lz4:lz4 zip:zip zsh:zsh fish:fish man:man-db busybox:busybox coreutils:rust-coreutils gcc:gcc strace:strace rg:ripgrep runsc:runsc pypy3:pypy3 aarch64-linux-gnu-as:binutils-aarch64-linux-gnu x86_64-linux-gnu-as:binutils-x86-64-linux-gnu' ;;
  lint) wanted='flake8:flake8 mypy:mypy' ;;
  qemu) wanted='qemu-system-x86_64:qemu-system-x86 cpio:cpio' ;;
  bench) wanted='nginx:nginx-light python3:python3 parallel:parallel pigz:pigz bgzip:tabix zstd:zstd xz:xz-utils lbzip2:lbzip2 redis-server:redis-server' ;;
esac
# nginx is in sbin.
PATH=$PATH:/usr/sbin
missing=
for pair in $wanted; do command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"; done
[ "$1" != test ] || [ -e /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf ] || ! command -v apt-get >/dev/null || missing="$missing fonts-dejavu-core"
[ "$1" != test ] || [ -e /usr/share/i18n/locales/en_US ] || ! command -v apt-get >/dev/null || missing="$missing locales"
[ "$1" != test ] || [ -e /usr/include/stdio.h ] || ! command -v apt-get >/dev/null || missing="$missing libc6-dev"
for library in pandas sklearn tqdm; do
  [ "$1" != test ] || [ -d /usr/lib/python3/dist-packages/$library ] || ! command -v apt-get >/dev/null || missing="$missing python3-$library"
done
for pair in aarch64:arm64 x86_64:amd64; do
  [ "$1" != test ] || [ -e "/usr/${pair%:*}-linux-gnu/include/asm/unistd.h" ] || missing="$missing linux-libc-dev-${pair#*:}-cross"
done
[ -n "$missing" ] || exit 0
command -v apt-get >/dev/null || { echo "Please install:$missing" >&2; exit 1; }
[ "$(id -u)" = 0 ] && sudo= || sudo=sudo
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
