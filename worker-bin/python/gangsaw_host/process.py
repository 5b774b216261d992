"""The host for --module: calls the user's function on each record or row, or on lists of them."""
import itertools
from types import ModuleType
from typing import Any, Iterator, List, Mapping, Optional, Tuple

from .errors import refuse
from .loading import Function, context_names_of, function_of, load_module, with_context
from .results import Results
from .rows import Table
from .serving import Report, Work, serve
from .several import items_of, run_to_its_end
from .stdio import fence_stdio

#: The functions that a module may define. Of several, the first here is called.
ENTRY_POINTS = ("process_rows", "process_batch", "process_row", "process")
BATCH_SIZE_DEFAULT = 1000

#: The results for the first of some items, and the error that has left the others without one.
Answers = Tuple[List[Any], Optional[BaseException]]


class Processor:
    def __init__(self, module: ModuleType, batch_size: int) -> None:
        self._name, function = _entry_point_of(module)
        self._takes_rows = self._name in ("process_row", "process_rows")
        self._takes_batches = self._name in ("process_batch", "process_rows")
        self._context_names = context_names_of(function)
        self._function = function if self._takes_batches else run_to_its_end(function)
        self._batch_size = batch_size

    def handle(self, work: Work) -> Optional[Report]:
        """Stops at a call in which a record has failed, and then gives a report."""
        function = with_context(self._function, self._context_names, work.context)
        table = Table(work) if self._takes_rows else None
        results = Results(work, table)
        for items in self._items_of(work, table):
            answers, error = self._call_on_rows(function, items) if table else self._call(function, items)
            if error is None:
                results.add(answers)
            else:
                results.add_before_failure(answers)
                results.fail(len(items) - len(answers) if self._takes_batches else 1, error)
            if results.has_failure:
                header_records = len(work.header) if work.is_first and not table else 0
                return Report(header_records, results.stretches)
        return None

    def _items_of(self, work: Work, table: Optional[Table]) -> Iterator[List[Any]]:
        """An item for each of the work's records, in the lists that a call or a write takes."""
        lists: Iterator[List[Any]]
        if table is None:
            lists = work.header_and_records()
        else:
            lists = (table.rows_of(records) for records in work.records())
        if not self._takes_batches:
            return lists
        items = itertools.chain.from_iterable(lists)
        return iter(lambda: list(itertools.islice(items, self._batch_size)), [])

    def _call_on_rows(self, function: Function, items: List[Any]) -> Answers:
        """An item that is no row is not passed on, and stands as its own result."""
        rows = [item for item in items if type(item) is dict]
        if len(rows) == len(items):
            return self._call(function, rows)
        answers, error = self._call(function, rows) if rows else ([], None)
        answers.reverse()
        results = []
        for item in items:
            is_row = type(item) is dict
            if is_row and not answers:
                break
            results.append(answers.pop() if is_row else item)
        return results, error

    def _call(self, function: Function, items: List[Any]) -> Answers:
        results: List[Any] = []
        try:
            if self._takes_batches:
                self._call_on_batch(function, items, results)
            else:
                for item in items:
                    results.append(function(item))
        except (Exception, SystemExit) as error:
            # A batch function that fails after its last result has failed for the whole batch.
            return results if len(results) < len(items) else [], error
        return results, None

    def _call_on_batch(self, function: Function, batch: List[Any], results: List[Any]) -> None:
        """If the function is a generator that raises, `results` keeps what it has yielded."""
        # The function may empty its list.
        returned = function(list(batch))
        if returned is None or isinstance(returned, (str, bytes, Mapping)):
            raise TypeError(f"{self._name} must return a list of results, not {type(returned).__name__}")
        for result in items_of(returned):
            results.append(result)
        count = len(results)
        if count != len(batch):
            results.clear()
            raise ValueError(
                f"{self._name} must return a result for each record, or None in its place; "
                f"it returned {count} for {len(batch)}"
            )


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
