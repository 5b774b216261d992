"""A module's results as a work's output, with the report of src/protocol/record-report.ts."""
from typing import Any, List, Mapping, Optional

from .errors import describe, show_traceback
from .rows import Table
from .serving import Stretch, Work
from .several import listed
from .stdio import encode, one_line

ROWS_HINT = "to have each row of a table as a dict, and return one, define process_row(row)"

# An output starts with one of these, for src/output/column-names.ts.
LINES_TAG = b"L"
NAMES_AND_ROWS_TAG = b"N"


class Results:
    """Writes one work's results, and keeps count of which records they are for."""

    def __init__(self, work: Work, table: Optional[Table]) -> None:
        self._work = work
        self._table = table
        self._needs_lead = True
        self.stretches: List[Stretch] = []
        self.has_failure = False

    def add(self, results: List[Any]) -> None:
        """Takes a result for each of the next records. An exception is that of a record which has failed."""
        first_stretch = len(self.stretches)
        try:
            output = self._output_of(results)
        except Exception:
            # Some record has failed, or has several results.
            output = self._output_of_each(results)
        if not self.has_failure:
            self.stretches[first_stretch:] = [(len(results), len(output))]
        self._work.write(output)

    def add_before_failure(self, results: List[Any]) -> None:
        self._work.write(self._output_of_each(results))

    def fail(self, records: int, error: BaseException) -> None:
        """The next records have failed, and it is not known which of them is at fault."""
        if self._table is None and str(error).startswith("string indices must be integers"):
            error.args = (f"{error}; a record is text: {ROWS_HINT}",)
        show_traceback(error)
        self.stretches.append((records, 0, one_line(describe(error))))
        self.has_failure = True
        # What follows a failed record becomes an output of its own.
        self._needs_lead = True

    def _output_of_each(self, results: List[Any]) -> bytes:
        """Gives each record a stretch of its own, so that the manager can keep the output up to any."""
        outputs = []
        for result in results:
            if isinstance(result, BaseException):
                self.fail(1, result)
                continue
            try:
                outputs.append(self._output_of(listed(result)))
                self.stretches.append((1, len(outputs[-1])))
            except Exception as error:
                self.fail(1, error)
        return b"".join(outputs)

    def _output_of(self, results: List[Any]) -> bytes:
        lines = [result for result in results if result is not None]
        if not lines:
            return b""
        output = encode(_text_of(lines) if self._table is None else self._table.text_of(lines))
        if self._needs_lead:
            output = _lead_of(self._table) + output
            self._needs_lead = False
        return output


def _text_of(lines: List[Any]) -> str:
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
