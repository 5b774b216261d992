#!/bin/sh
# Installs the packages that the linters, the tests or the benchmarks need, where they are missing.
set -eu
# Debian has no pyarrow, so that is conda-forge's.
arrow=$(dirname "$0")/../.cache/pyarrow
if { [ "$1" = test ] || [ "$1" = bench ]; } && ! "$arrow/bin/python" -c 'import pandas, pyarrow.parquet' 2>/dev/null; then
  command -v micromamba >/dev/null || { echo 'Please install: micromamba' >&2; exit 1; }
  rm -rf "$arrow"
  mkdir -p "${arrow%/*}"
  micromamba create -q -y -p "$(cd "${arrow%/*}" && pwd)/pyarrow" --override-channels -c conda-forge pyarrow pandas
fi
# Each entry is a command or a path, and then the package that has it.
case $1 in
  test) wanted='python3:python3 sqlite3:sqlite3 cutadapt:cutadapt minimap2:minimap2 ruby:ruby
    csvsort:csvkit jq:jq mlr:miller seqkit:seqkit seqtk:seqtk bcftools:bcftools
    samtools:samtools bwa:bwa zstd:zstd xz:xz-utils bzip2:bzip2 ps:procps
    redis-server:redis-server tesseract:tesseract-ocr rsvg-convert:librsvg2-bin
    pngtopnm:netpbm openssl:openssl git:git blastn:ncbi-blast+ nginx:nginx-light bgzip:tabix
    lbzip2:lbzip2 lz4:lz4 zip:zip zsh:zsh fish:fish man:man-db busybox:busybox gawk:gawk mawk:mawk
    coreutils:rust-coreutils gcc:gcc strace:strace rg:ripgrep runsc:runsc pypy3:pypy3
    swift-ring-builder:swift swift-proxy-server:swift-proxy swift-account-server:swift-account
    swift-container-server:swift-container swift-object-server:swift-object memcached:memcached
    diamond:diamond-aligner getorf:emboss /usr/lib/python3/dist-packages/Bio:python3-biopython
    aarch64-linux-gnu-as:binutils-aarch64-linux-gnu
    x86_64-linux-gnu-as:binutils-x86-64-linux-gnu
    /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf:fonts-dejavu-core
    /usr/share/i18n/locales/en_US:locales /usr/include/stdio.h:libc6-dev
    /usr/lib/python3/dist-packages/pandas:python3-pandas
    /usr/lib/python3/dist-packages/sklearn:python3-sklearn
    /usr/lib/python3/dist-packages/tqdm:python3-tqdm
    /usr/aarch64-linux-gnu/include/asm/unistd.h:linux-libc-dev-arm64-cross
    /usr/x86_64-linux-gnu/include/asm/unistd.h:linux-libc-dev-amd64-cross' ;;
  lint) wanted='flake8:flake8 mypy:mypy' ;;
  qemu) wanted='qemu-system-x86_64:qemu-system-x86 cpio:cpio' ;;
  bench) wanted='nginx:nginx-light python3:python3 parallel:parallel pigz:pigz bgzip:tabix zstd:zstd
    xz:xz-utils lbzip2:lbzip2 redis-server:redis-server gawk:gawk mawk:mawk samtools:samtools
    /usr/lib/python3/dist-packages/pandas:python3-pandas' ;;
esac
# nginx is in sbin.
PATH=$PATH:/usr/sbin
missing=
for pair in $wanted; do
  case $pair in
    # Another system than Debian keeps these files elsewhere.
    /*) [ -e "${pair%:*}" ] || ! command -v apt-get >/dev/null ;;
    *) command -v "${pair%:*}" >/dev/null ;;
  esac || missing="$missing ${pair#*:}"
done
[ -n "$missing" ] || exit 0
command -v apt-get >/dev/null || { echo "Please install:$missing" >&2; exit 1; }
[ "$(id -u)" = 0 ] && sudo= || sudo=sudo
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
