"""JSON Lines, which is how a Parquet file's rows come too, as dicts, and dicts as JSON Lines."""
import base64
import functools
import json
import os
import re
from decimal import Decimal
from typing import Any, Dict, List, Optional, Union

from .errors import refuse

#: What a Parquet file's decimals end in: see src/containers/parquet/numbers.ts.
DECIMAL_MARK = "E0"
#: Bytes are an object with only this key.
BINARY_KEY = "$base64"
#: The encoder can write no number but an int or a float, so a decimal goes through it as a tagged string.
NUMBER_TAG = f"number {os.urandom(8).hex()} "
TAGGED_NUMBER = re.compile(f'"{NUMBER_TAG}([^"]*)"')

Row = Dict[str, Any]


def _number_of(text: str) -> Union[Decimal, float]:
    return Decimal(text) if text.endswith(DECIMAL_MARK) else float(text)


def _object_of(members: Row) -> Union[Row, bytes]:
    text = members.get(BINARY_KEY)
    return base64.b64decode(text) if isinstance(text, str) and len(members) == 1 else members


@functools.lru_cache(maxsize=None)
def _decoder_for(has_decimals: bool, has_bytes: bool) -> json.JSONDecoder:
    """Each hook slows the decoder down."""
    return json.JSONDecoder(
        parse_float=_number_of if has_decimals else None, object_hook=_object_of if has_bytes else None
    )


class JsonReader:
    """Reads the rows of one work."""

    def __init__(self, path: str, is_first: bool) -> None:
        self._path = path
        self._is_at_start = is_first

    def rows_of(self, records: List[str]) -> List[Union[Row, None, ValueError]]:
        """An item for each record: its row, None for an empty line, or why it is no row."""
        if self._is_at_start and records[0].lstrip()[:1] not in ("", "{"):
            refuse(f"it takes rows, and {self._path} is no table; give --format csv or tsv")
        self._is_at_start = False
        # One call for all the records takes half the time of one for each.
        rows = _value_of(f"[{','.join(records)}]")
        if type(rows) is list and len(rows) == len(records) and all(type(row) is dict for row in rows):
            return rows
        return [_row_of(record) for record in records]


def _row_of(record: str) -> Union[Row, None, ValueError]:
    if not record.strip():
        return None
    row = _value_of(record)
    return row if isinstance(row, (dict, ValueError)) else ValueError("a row must be a JSON object")


def _value_of(text: str) -> Any:
    try:
        return _decoder_for(DECIMAL_MARK in text, BINARY_KEY in text).decode(text)
    except ValueError as error:
        return error


class JsonWriter:
    """Writes the rows of one work. With `marks_decimals`, a new column of them becomes decimal in Parquet."""

    def __init__(self, marks_decimals: bool) -> None:
        self._mark = DECIMAL_MARK if marks_decimals else ""
        self._encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=self._plain)

    def line_of(self, result: Union[Dict[Any, Any], str]) -> str:
        if isinstance(result, str):
            return result
        line = self._encoder.encode(result)
        return TAGGED_NUMBER.sub(r"\1", line) if NUMBER_TAG in line else line

    def names_line(self) -> Optional[str]:
        """JSON Lines have no header."""
        return None

    def _plain(self, value: Any) -> Any:
        if isinstance(value, Decimal):
            return f"{NUMBER_TAG}{value:f}{self._mark}" if value.is_finite() else float(value)
        if isinstance(value, bytes):
            return {BINARY_KEY: base64.b64encode(value).decode()}
        # Dates and times have the first, and NumPy's numbers and arrays the second.
        for method in ("isoformat", "tolist"):
            if hasattr(value, method):
                return getattr(value, method)()
        raise TypeError(f"a row's value must be one that JSON can hold, not {type(value).__name__}")
