"""The pipes to the manager, and text on its way through them."""
import os
import sys
from typing import BinaryIO, NamedTuple

REASON_LENGTH_MAX = 1000


class Pipes(NamedTuple):
    input: BinaryIO
    output: BinaryIO


def fence_stdio() -> Pipes:
    """Moves the pipes out of reach. Whatever is printed from here on, even by C code, goes to stderr."""
    pipes = Pipes(open(os.dup(0), "rb"), open(os.dup(1), "wb"))
    with open(os.devnull, "rb") as null:
        os.dup2(null.fileno(), 0)
    os.dup2(2, 1)
    sys.stderr = open(2, "w", buffering=1, encoding="utf-8", errors="backslashreplace", closefd=False)
    sys.stdout = sys.stderr
    return pipes


def decode(data: bytes) -> str:
    """A byte that is not UTF-8 becomes a lone surrogate, of which `encode` makes that byte again."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def one_line(reason: str) -> str:
    """Why something failed, as one short line of valid text."""
    return " ".join(reason.split())[:REASON_LENGTH_MAX].encode("utf-8", "backslashreplace").decode()


def reason_line(reason: str) -> bytes:
    return one_line(reason).encode() + b"\n"
