"""Copies stdin to stdout. A line that starts with "slow" takes a millisecond, and one with "wait" waits for $SHARED/go."""
import os
import sys
import time

for line in sys.stdin.buffer:
    if line.startswith(b"slow"):
        time.sleep(0.001)
    while line.startswith(b"wait") and not os.path.exists(os.environ["SHARED"] + "/go"):
        time.sleep(0.02)
    sys.stdout.buffer.write(line)
