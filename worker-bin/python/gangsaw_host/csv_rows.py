"""A CSV's or TSV's rows as dicts, and dicts as such rows."""
import csv
import sys
from contextlib import suppress
from typing import Any, Dict, Iterable, List, Optional, Union

from .errors import refuse
from .serving import Work

# Both characters of this are quoted where a field has them, in every version of Python.
CSV_LINE_END = "\r\n"

Row = Dict[str, str]

csv.field_size_limit(sys.maxsize)


class CsvReader:
    """Reads the rows of one work."""

    def __init__(self, work: Work) -> None:
        # The file's start may fit several separators equally well.
        separators: str = work.format["separators"]
        names_row = work.context["header"] or ""
        self.separator = max(separators, key=names_row.count)
        self._dialect = work.format
        doubt = work.format.get("doubt", {})
        self._rivals: List[Dict[str, Any]] = doubt.get("rivals", [])
        self._width: Optional[int] = doubt.get("width")
        self._names = self._fields_of([names_row])[0]
        self._check_names(str(work.context["path"]))

    def rows_of(self, records: List[str]) -> List[Union[Row, None, ValueError]]:
        """An item for each record: its row, None for an empty line, or the error of a long row."""
        names = self._names
        if records and not names:
            refuse("it takes rows by their columns' names, so the table needs a header")
        return [
            dict(zip(names, fields)) if len(fields) == len(names) else self._fitted(fields)
            for fields in self._fields_of(records)
        ]

    def _fields_of(self, records: List[str]) -> List[List[str]]:
        try:
            rows = self._read(records, self._dialect, strict=True)
            fits = not self._rivals or all(len(row) == self._width for row in rows)
            if fits and len(rows) == len(records):
                return rows
        except csv.Error:
            pass
        return [self._fields_of_one(record) for record in records]

    def _fields_of_one(self, record: str) -> List[str]:
        """Where the file's start has left the dialect open, takes the one that gives the usual width."""
        for dialect in [self._dialect, *self._rivals]:
            with suppress(csv.Error):
                fields = self._read([record], dialect, strict=True)[0]
                if len(fields) == self._width:
                    return fields
        return self._read([record], self._dialect, strict=False)[0]

    def _read(self, records: List[str], dialect: Dict[str, Any], strict: bool) -> List[List[str]]:
        mode = csv.QUOTE_NONE if dialect.get("isUnquoted") else csv.QUOTE_MINIMAL
        escape = dialect.get("escape")
        separator = self.separator
        return list(csv.reader(records, delimiter=separator, escapechar=escape, quoting=mode, strict=strict))

    def _check_names(self, path: str) -> None:
        # A spreadsheet pads its rows with empty fields.
        while self._names and self._names[-1] == "":
            self._names.pop()
        seen = set()
        for name in self._names:
            if name in seen:
                refuse(f"{path} has two columns named {name!r}, so its rows cannot be dicts; define process")
            seen.add(name)

    def _fitted(self, fields: List[str]) -> Union[Row, None, ValueError]:
        width = len(self._names)
        if not fields:
            return None
        if any(fields[width:]):
            return ValueError(f"a row has {len(fields)} fields, and the header has {width}")
        return dict(zip(self._names, fields + [""] * (width - len(fields))))


class CsvWriter:
    """Writes the rows of one work."""

    def __init__(self, separator: str) -> None:
        self._lines: List[str] = []
        self._writer = csv.writer(self, delimiter=separator, lineterminator=CSV_LINE_END)
        #: The keys of the first result, of which a str has none.
        self._columns: Optional[List[Any]] = None

    def names_line(self) -> Optional[str]:
        """The header for the dicts so far. None where the results were text."""
        return self._line_of_fields(self._columns) + "\n" if self._columns else None

    def write(self, line: str) -> None:
        """Takes a row from the csv writer."""
        self._lines.append(line[: -len(CSV_LINE_END)])

    def line_of(self, result: Union[Dict[Any, Any], str]) -> str:
        keys = [] if isinstance(result, str) else list(result)
        if self._columns is None:
            self._columns = keys
        elif keys != self._columns:
            raise ValueError(
                f"every result must have the same keys in the same order, but {keys} follows {self._columns}"
            )
        return result if isinstance(result, str) else self._line_of_fields(result.values())

    def _line_of_fields(self, fields: Iterable[Any]) -> str:
        self._writer.writerow(fields)
        return self._lines.pop()
