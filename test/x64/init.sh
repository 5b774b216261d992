#!/bin/bash
# The emulated machine's first process. It runs /command, and writes the status to the second serial port.
export PATH=/usr/local/bin:/usr/bin:/usr/sbin HOME=/root

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs tmpfs /tmp
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
busybox ip link set lo up
stty -F /dev/ttyS0 -onlcr

# Through a pipe, so that tests find no terminal, as in `make test` under CI.
bash /command </dev/null 2>&1 | cat
echo "${PIPESTATUS[0]}" >/dev/ttyS1
# Changing a port's settings waits until its output has been sent.
stty -F /dev/ttyS0 onlcr
busybox poweroff -f
