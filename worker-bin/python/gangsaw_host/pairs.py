"""The `key<TAB>value` lines between a mapper and a reducer. They are those of src/protocol/pairs.ts."""
import json
import os
import re
import subprocess
from contextlib import contextmanager
from types import ModuleType
from typing import Any, BinaryIO, Iterator, List, Optional

from .errors import refuse
from .loading import Function, function_of

SORT_BY_KEY = ["sort", "-S", "128M", "-s", "-t", "\t", "-k", "1,1"]
#: A tab or a newline in a key is escaped with the byte just below them, which keeps keys in order.
NEEDS_ESCAPE = re.compile("[\b\t\n]")
ESCAPED = re.compile("\b([0-2])")


def escape_key(key: str) -> str:
    return key if key.isprintable() else NEEDS_ESCAPE.sub(lambda found: f"\b{ord(found[0]) - 8}", key)


def unescape_key(key: str) -> str:
    return ESCAPED.sub(lambda found: chr(8 + int(found[1])), key) if "\b" in key else key


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays know their JSON values."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a value must be one that JSON can hold, not {type(value).__name__}")


_encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_plain)


def to_json(value: Any) -> str:
    # Counts are the commonest values, and the encoder takes ten times as long over one.
    return str(value) if type(value) is int else _encoder.encode(value)


def reducer_of(module: ModuleType, arguments: List[str]) -> Optional[Function]:
    """None where the caller left `reduce` out, and the module has none either."""
    reduce = function_of(module, "reduce")
    if reduce is None and "reduce-optional" not in arguments:
        refuse("it must define reduce(key, values)")
    return reduce


def scratch_file(name: str) -> str:
    return os.path.join(os.environ["GANGSAW_SCRATCH"], name)


@contextmanager
def sorted_by_key(lines: BinaryIO) -> Iterator[BinaryIO]:
    """The lines from the descriptor's position on, sorted by the system's sort."""
    path = scratch_file("sorted")
    command = [*SORT_BY_KEY, "-T", scratch_file(""), "-o", path]
    subprocess.run(command, stdin=lines, env={**os.environ, "LC_ALL": "C"}, check=True)
    with open(path, "rb") as result:
        os.remove(path)
        yield result
