"""Drives gangsaw as a child, and prints how each job ended."""
import json
import os
import subprocess

read_end, write_end = os.pipe()
script = 'case $GANGSAW_FILE in endless) sleep 99;; esac; tr a-z A-Z'
command = ["gangsaw", "--events", str(write_end), "--", "sh", "-c", script]
child = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[write_end], text=True)
os.close(write_end)
events = (json.loads(line) for line in os.fdopen(read_end))


def send(**directive):
    print(json.dumps(directive), file=child.stdin, flush=True)


def wait_for(**fields):
    return next(event for event in events if fields.items() <= event.items())


send(path="a", output="a.out", id="first")
print("first", wait_for(event="job-ended", id="first")["status"])
send(path="endless", output="endless.out", id="second")
wait_for(event="work-started", id="second")
send(workers=7)
print("workers", wait_for(event="resized")["workers"])
send(cancel="second")
print("second", wait_for(event="job-ended", id="second")["status"])
send(path="a", output="again.out", id=3)
print("third", wait_for(event="job-ended", id=3)["status"])
child.stdin.close()
print("exit", child.wait())
