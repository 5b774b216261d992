"""A persistent worker that copies its work, with one fault or habit named by its first argument."""
import json
import os
import sys
import time

habit = sys.argv[1] if len(sys.argv) > 1 else ""
stdin, stdout = sys.stdin.buffer, sys.stdout.buffer


def say(data):
    stdout.write(data)
    stdout.flush()


def once():
    try:
        os.mkdir("m")
        return True
    except FileExistsError:
        return False


if habit == "exits-at-start":
    sys.exit("no model here")
if habit == "chatters":
    say(b"Loading the model...\n")
say(b"ready\n")
for line in stdin:
    _, length, info = line.split(b" ", 2)
    info = json.loads(info)
    if habit == "answers-early" and once():
        say(b"done\n")
        continue
    data = stdin.read(int(length))
    if habit == "dies-once" and once():
        say(b"data %d\n" % len(data) + data[:1])
        os.kill(os.getpid(), 9)
    if habit == "fails-on" and sys.argv[2].encode() in data.split():
        say(b"fail no good\n")
        continue
    if habit == "slow":
        time.sleep(float(sys.argv[2]) * data.count(b"\n"))
    if habit == "waits":
        while not os.path.exists("go"):
            time.sleep(0.01)
    if habit == "pid":
        data = b"%d\n" % os.getpid()
    if habit == "skips-header":
        data = data[info["headerBytes"]:]
    say(b"data %d\n" % len(data) + data + b"done\n")
