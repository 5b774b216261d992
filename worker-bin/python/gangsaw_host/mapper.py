"""The host for a map/reduce's `map` and `combine`. A work's output is its pairs, sorted by key."""
import json
import numbers
import os
from types import ModuleType
from typing import Any, BinaryIO, Dict, Iterable, List, Optional

from .errors import refuse
from .loading import Function, context_names_of, function_of, load_module, with_context
from .pairs import escape_key, reducer_of, scratch_file, sorted_by_key, to_json
from .serving import Work, serve
from .stdio import encode, fence_stdio

#: How many values are gathered before they are combined and written.
VALUES_MAX = 1 << 20
CHUNK_BYTES = 256 * 1024
IMMUTABLE_TYPES = (int, str, float, bool, type(None))


class Emitter:
    """Writes pairs as lines, by way of the combiner if there is one."""

    def __init__(self, lines: BinaryIO, combine: Optional[Function]) -> None:
        self._lines = lines
        self._combine = combine
        self._groups: Dict[str, List[Any]] = {}
        self._count = 0

    def add_all(self, pairs: Iterable[Any]) -> None:
        groups = self._groups
        for pair in pairs:
            if not isinstance(pair, (tuple, list)) or len(pair) != 2:
                raise TypeError(f"map must yield (key, value) pairs, not {pair!r}")
            key, value = pair
            if not isinstance(key, str):
                key = _key_of(key)
            if self._combine is None:
                self._write(key, value)
                continue
            # The mapper may change a list after yielding it, and a combiner should get what a reducer would.
            if type(value) not in IMMUTABLE_TYPES:
                value = json.loads(to_json(value))
            group = groups.get(key)
            if group is None:
                groups[key] = [value]
            else:
                group.append(value)
            self._count += 1
            if self._count == VALUES_MAX:
                self.flush()

    def flush(self) -> None:
        if self._combine is not None:
            for key, values in self._groups.items():
                self._write(key, self._combine(key, values))
        self._groups.clear()
        self._count = 0

    def _write(self, key: str, value: Any) -> None:
        self._lines.write(encode(f"{escape_key(key)}\t{to_json(value)}\n"))


class Mapper:
    def __init__(self, module: ModuleType) -> None:
        self._map = function_of(module, "map") or refuse("it must define map(record)")
        self._context_names = context_names_of(self._map)
        self._combine = function_of(module, "combine")

    def handle(self, work: Work) -> None:
        map_record = with_context(self._map, self._context_names, work.context)
        path = scratch_file("pairs")
        with open(path, "w+b") as unsorted:
            os.remove(path)
            emitter = Emitter(unsorted, self._combine)
            for records in work.header_and_records():
                for record in records:
                    emitter.add_all(map_record(record) or ())
            emitter.flush()
            unsorted.flush()
            os.lseek(unsorted.fileno(), 0, os.SEEK_SET)
            with sorted_by_key(unsorted) as lines:
                for chunk in iter(lambda: lines.read(CHUNK_BYTES), b""):
                    work.write(chunk)


def main(arguments: List[str]) -> None:
    pipes = fence_stdio()
    module = load_module()
    mapper = Mapper(module)
    # Better to hear of a missing reducer now than after the last map work.
    reducer_of(module, arguments)
    serve(pipes, mapper.handle)


def _key_of(key: Any) -> str:
    if not isinstance(key, numbers.Real):
        raise TypeError(f"a key from map must be a str or a number, not {type(key).__name__}")
    return str(key)
