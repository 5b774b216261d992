#!/usr/bin/env python3
"""A persistent worker to copy: gangsaw FILE --persistent -- python3 upper.py"""
import json
import sys
from typing import Any, Dict

stdin = sys.stdin.buffer
stdout = sys.stdout.buffer
sys.stdout = sys.stderr  # A stray print() must not get into the protocol.


def process(data: bytes, info: Dict[str, Any]) -> bytes:
    """Takes whole records as bytes, and returns their output as bytes."""
    return data.upper()


def send(*parts: bytes) -> None:
    stdout.writelines(parts)
    stdout.flush()


# Load a model, or do any other slow set-up, here: it runs once for each slot.
send(b"ready\n")
for line in stdin:
    _, length, info = line.split(b" ", 2)
    data = stdin.read(int(length))
    try:
        result = process(data, json.loads(info))
        send(b"data %d\n" % len(result), result, b"done\n")
    except Exception as error:
        send(b"fail %s\n" % " ".join(repr(error).split()).encode())
