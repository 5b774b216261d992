"""A work's records as dicts, and a module's dicts as lines, in the formats of the input and the output."""
import os
from typing import Any, List, Optional, Union

from .csv_rows import CsvReader, CsvWriter
from .json_rows import JsonReader, JsonWriter
from .serving import Work

SEPARATORS = {"csv": ",", "tsv": "\t"}


class Table:
    """Reads and writes the rows of one work."""

    def __init__(self, work: Work) -> None:
        reader: Union[CsvReader, JsonReader]
        is_csv = work.format["kind"] == "csv"
        reader = CsvReader(work) if is_csv else JsonReader(str(work.context["path"]), work.is_first)
        self.rows_of = reader.rows_of
        # This is the extension of the output's name.
        wanted = os.environ.get("GANGSAW_ROWS")
        separator = reader.separator if isinstance(reader, CsvReader) else SEPARATORS.get(wanted or "")
        self._writer: Union[CsvWriter, JsonWriter]
        if separator is None or wanted == "parquet":
            self._writer = JsonWriter(marks_decimals=wanted == "parquet")
        else:
            self._writer = CsvWriter(separator)

    def text_of(self, results: List[Any]) -> str:
        """Each dict is a row, and each str a line."""
        for result in results:
            if not isinstance(result, (dict, str)):
                raise TypeError(f"a result must be a dict, a str or None, not {type(result).__name__}")
        return "\n".join([self._writer.line_of(result) for result in results]) + "\n"

    def names_line(self) -> Optional[str]:
        """The header for the dicts so far. None where there is none."""
        return self._writer.names_line()
