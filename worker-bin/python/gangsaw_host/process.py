"""The host for --module: one result for each record or row."""
import itertools
from types import ModuleType
from typing import Any, Iterator, List, Mapping, Optional, Tuple

from .errors import refuse
from .loading import Function, context_names_of, function_of, load_module, with_context
from .rows import Table
from .serving import Work, serve
from .stdio import encode, fence_stdio

#: The functions that a module may define. Of several, the first here is called.
ENTRY_POINTS = ("process_rows", "process_batch", "process_row", "process")
BATCH_SIZE_DEFAULT = 1000
ROWS_HINT = "to have each row of a table as a dict, and return one, define process_row(row)"

# A work's output starts with one of these, for src/output/column-names.ts.
LINES_TAG = b"L"
NAMES_AND_ROWS_TAG = b"N"


class Processor:
    def __init__(self, module: ModuleType, batch_size: int) -> None:
        self._name, self._function = _entry_point_of(module)
        self._takes_rows = self._name in ("process_row", "process_rows")
        self._takes_batches = self._name in ("process_batch", "process_rows")
        self._context_names = context_names_of(self._function)
        self._batch_size = batch_size

    def handle(self, work: Work) -> None:
        function = with_context(self._function, self._context_names, work.context)
        table = Table(work) if self._takes_rows else None
        has_written = False
        for items in self._items_of(work, table):
            text = _text_of(self._results_of(function, items), table)
            if text and not has_written:
                work.write(_lead_of(table))
                has_written = True
            work.write(encode(text))

    def _items_of(self, work: Work, table: Optional[Table]) -> Iterator[List[Any]]:
        """The work's records or rows, in the lists that a call or a write takes."""
        lists: Iterator[List[Any]]
        if table is None:
            lists = work.header_and_records()
        else:
            lists = (table.rows_of(records) for records in work.records())
        if not self._takes_batches:
            return lists
        items = itertools.chain.from_iterable(lists)
        return iter(lambda: list(itertools.islice(items, self._batch_size)), [])

    def _results_of(self, function: Function, items: List[Any]) -> List[Any]:
        try:
            if self._takes_batches:
                return self._call_on_batch(function, items)
            # map() would take a StopIteration from the function for the end of the items.
            return [function(item) for item in items]
        except TypeError as error:
            if str(error).startswith("string indices must be integers") and not self._takes_rows:
                error.args = (f"{error}; a record is text: {ROWS_HINT}",)
            raise

    def _call_on_batch(self, function: Function, batch: List[Any]) -> List[Any]:
        # The function may empty the list.
        count = len(batch)
        returned = function(batch)
        if returned is None or isinstance(returned, (str, bytes, Mapping)):
            raise TypeError(f"{self._name} must return a list of results, not {type(returned).__name__}")
        results = list(returned)
        if len(results) != count:
            raise ValueError(
                f"{self._name} must return a result for each record, or None in its place; "
                f"it returned {len(results)} for {count}"
            )
        return results


def main(arguments: List[str]) -> None:
    """The one argument, if there is one, is --batch."""
    pipes = fence_stdio()
    batch_size = int(arguments[0]) if arguments else BATCH_SIZE_DEFAULT
    serve(pipes, Processor(load_module(), batch_size).handle)


def _entry_point_of(module: ModuleType) -> Tuple[str, Function]:
    for name in ENTRY_POINTS:
        function = function_of(module, name)
        if function:
            return name, function
    refuse("it must define process(record), process_batch(records), process_row(row) or process_rows(rows)")


def _text_of(results: List[Any], table: Optional[Table]) -> str:
    lines = [result for result in results if result is not None]
    if not lines:
        return ""
    if table is not None:
        return table.text_of(lines)
    try:
        return "\n".join(lines) + "\n"
    except TypeError:
        wrong = next(line for line in lines if not isinstance(line, str))
        hint = f"use json.dumps, or {ROWS_HINT}" if isinstance(wrong, Mapping) else "use str() on it"
        raise TypeError(f"a result must be a str or None, not {type(wrong).__name__}; {hint}") from None


def _lead_of(table: Optional[Table]) -> bytes:
    names_line = table.names_line() if table else None
    if names_line is None:
        return LINES_TAG
    names = encode(names_line)
    return b"%s%d %s" % (NAMES_AND_ROWS_TAG, len(names), names)
