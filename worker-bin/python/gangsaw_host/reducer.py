"""The host for a map/reduce's `reduce`: a filter from one partition's pairs to its lines of output."""
import itertools
import json
import os
import re
import sys
from typing import Any, BinaryIO, Iterable, Iterator, List, Optional

from .errors import describe, show_traceback
from .loading import Function, load_module
from .pairs import reducer_of, sorted_by_key, to_json, unescape_key
from .stdio import decode, encode, fence_stdio, reason_line

#: Where a shipped filter tells the manager why it has failed.
REASON_FD = 3
STRAY_BYTE = re.compile("[\udc80-\udcff]")


class Values:
    """One key's values. They need not fit in memory, so they are no list, and a second pass is refused."""

    def __init__(self, lines: Iterable[bytes]) -> None:
        self._lines = lines
        self._has_begun = False

    def __iter__(self) -> Iterator[Any]:
        if self._has_begun:
            raise TypeError("values can be gone through only once; keep them with list(values)")
        self._has_begun = True
        return (_value_of(line) for line in self._lines)


def main(arguments: List[str]) -> None:
    pipes = fence_stdio()
    reduce = reducer_of(load_module(), arguments)
    try:
        with sorted_by_key(pipes.input) as lines:
            _reduce_all(lines, reduce, pipes.output)
        pipes.output.flush()
    except (Exception, SystemExit) as error:
        show_traceback(error)
        os.write(REASON_FD, reason_line(f"reduce failed: {describe(error)}"))
        sys.exit(1)


def _reduce_all(lines: BinaryIO, reduce: Optional[Function], output: BinaryIO) -> None:
    for escaped_key, group in itertools.groupby(lines, lambda line: line.partition(b"\t")[0]):
        key = unescape_key(decode(escaped_key))
        if reduce is None:
            output.writelines(_line_of(key, value) for value in Values(group))
            continue
        result = reduce(key, Values(group))
        if result is not None:
            output.write(_line_of(key, result))


def _value_of(line: bytes) -> Any:
    text = line.partition(b"\t")[2][:-1]
    # Counts are the commonest values, and the parser takes ten times as long over one.
    return int(text) if text.isdigit() else json.loads(decode(text))


def _line_of(key: str, value: Any) -> bytes:
    if isinstance(value, str):
        return encode(f"{key}\t{value}\n")
    # JSON is UTF-8, so any other byte is written as an escape.
    text = STRAY_BYTE.sub(lambda found: f"\\u{ord(found[0]):x}", to_json(value))
    return encode(f"{key}\t{text}\n")
