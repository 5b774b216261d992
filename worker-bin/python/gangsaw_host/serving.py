"""The worker's side of the persistent protocol, with the frames of src/protocol/record-frames.ts."""
import json
import os
from array import array
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, Optional, Tuple, Union

from .errors import describe, show_traceback
from .loading import Context
from .stdio import Pipes, decode, reason_line

SPAN_BYTES = 8

#: How many records, and the size of their output. With a reason they have failed, and have none.
Stretch = Union[Tuple[int, int], Tuple[int, int, str]]


class Report(NamedTuple):
    """What became of the records of a work in which one has failed: see src/protocol/record-report.ts."""

    header_records: int
    stretches: List[Stretch]


class Work:
    """One work's records, as text without their terminators."""

    def __init__(self, pipes: Pipes, info: Dict[str, Any]) -> None:
        self._pipes = pipes
        self._has_ended = False
        self.is_first: bool = info["start"] == 0
        self.format: Dict[str, Any] = info["layout"]["format"]
        self.header = self._read_frame()
        self.context: Context = {"path": info["path"], "header": self.header[-1] if self.header else None}

    def records(self) -> Iterator[List[str]]:
        """Those after the header, some at a time."""
        while not self._has_ended:
            records = self._read_frame()
            if records:
                yield records

    def header_and_records(self) -> Iterator[List[str]]:
        """The header counts among the records of a job's first work."""
        if self.is_first and self.header:
            yield self.header
        yield from self.records()

    def write(self, data: bytes) -> None:
        if data:
            self._pipes.output.writelines((b"data %d\n" % len(data), data))
            self._pipes.output.flush()

    def _read_frame(self) -> List[str]:
        words = self._pipes.input.readline().split()
        if len(words) != 3:
            _exit_on_cut_input()
        kind = words[0]
        length = int(words[1])
        if kind == b"end":
            self._has_ended = True
            return []
        if kind == b"delimited":
            return _split(self._read(length), chr(int(words[2])))
        spans = array("I", self._read(SPAN_BYTES * int(words[2])))
        return _slice(self._read(length), spans)

    def _read(self, length: int) -> bytes:
        data = self._pipes.input.read(length)
        if len(data) < length:
            _exit_on_cut_input()
        return data


def serve(pipes: Pipes, handle: Callable[[Work], Optional[Report]]) -> None:
    """An exception or a report from `handle` fails that work, and no other."""
    _say(pipes, b"ready\n")
    for line in pipes.input:
        work = Work(pipes, json.loads(line.split(b" ", 2)[2]))
        try:
            report = handle(work)
            verdict = b"done\n" if report is None else _verdict_of(report)
        except (Exception, SystemExit) as error:
            show_traceback(error)
            verdict = b"fail " + reason_line(describe(error))
        # The protocol has a worker read all of its work before it answers.
        for _ in work.records():
            pass
        _say(pipes, verdict)


def _verdict_of(report: Report) -> bytes:
    text = json.dumps({"headerRecords": report.header_records, "stretches": report.stretches}).encode()
    reason = next(str(stretch[-1]) for stretch in report.stretches if len(stretch) == 3)
    return b"report %d\n%sfail %s" % (len(text), text, reason_line(reason))


def _say(pipes: Pipes, line: bytes) -> None:
    pipes.output.write(line)
    pipes.output.flush()


def _exit_on_cut_input() -> None:
    """The manager has gone, so there is nobody to tell."""
    os._exit(1)


def _split(data: bytes, terminator: str) -> List[str]:
    text = decode(data)
    if terminator == "\n" and "\r" in text:
        text = text.replace("\r\n", "\n")
    records = text.split(terminator)
    records.pop()
    return records


def _slice(data: bytes, spans: "array[int]") -> List[str]:
    pairs = zip(spans[0::2], spans[1::2])
    if data.isascii():
        # Offsets in the bytes are then offsets in the text, which is decoded at once.
        text = decode(data)
        return [text[start:end] for start, end in pairs]
    return [decode(data[start:end]) for start, end in pairs]
