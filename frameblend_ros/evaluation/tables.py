"""Reads a JSON Lines or CSV file as rows, each with its line number."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from frameblend_ros.errors import UserError

MAX_FILE_BYTES = 64 * 2**20
Row = dict[str, Any]  # names in lower case; blank values are left out
_GROUPED = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(\.\d{3})+(?!\d)")


def line_fault(path: Path, line: int, cause: object) -> UserError:
    return UserError(f"{path}, line {line}: {str(cause).rstrip('.')}.")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MiB.")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise line_fault(path, line, "this is not UTF-8 text. Save it as UTF-8") from error


def read_rows(path: Path, key: str, numeric: Iterable[str] = ()) -> Iterator[tuple[int, Row]]:
    """A CSV file's header is its first row that has a `key` column."""
    text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")
    if path.suffix.lower() in (".jsonl", ".json") or text.lstrip().startswith("{"):
        return _json_rows(path, text)
    return _csv_rows(path, text, key, numeric)


def _json_rows(path: Path, text: str) -> Iterator[tuple[int, Row]]:
    for line, source in enumerate(io.StringIO(text, newline=None), start=1):
        if not source.strip():
            continue
        try:
            row = json.loads(source, object_pairs_hook=_row)
        except json.JSONDecodeError as error:
            cause = (
                f"not valid JSON ({error.msg}, column {error.pos + 1}). Put one object on a line"
            )
            raise line_fault(path, line, cause) from error
        except (ValueError, RecursionError) as error:
            raise line_fault(path, line, error) from error
        if not isinstance(row, dict):
            raise line_fault(path, line, 'expected one object, such as {"question": "..."}')
        yield line, row


def _csv_rows(path: Path, text: str, key: str, numeric: Iterable[str]) -> Iterator[tuple[int, Row]]:
    lines = io.StringIO(text, newline=None).readlines()
    skipped, delimiter = _find_header(path, lines, key)
    reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        header = next(reader)
        line = skipped + reader.line_num + 1
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise ValueError(
                    f"more cells than columns. Quote any text with {delimiter!r} in it"
                )
            if row := _row(zip(header, cells, strict=False)):
                # Such a file comes from a land of decimal commas, where a point groups thousands.
                for name in numeric if delimiter != "," else ():
                    if grouped := _GROUPED.search(row.get(name, "")):
                        raise ValueError(
                            f"`{name}` is ambiguous: {grouped[0]}. Leave out the grouping"
                        )
                yield line, row
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise line_fault(path, line, f"not valid CSV ({error}). Check its quotes") from error
    except ValueError as error:
        raise line_fault(path, line, error) from error


def _find_header(path: Path, lines: list[str], key: str) -> tuple[int, str]:
    for index, line in enumerate(lines):
        for delimiter in ",;\t":
            if key in (cell.strip().strip('"').strip().lower() for cell in line.split(delimiter)):
                return index, delimiter
    raise line_fault(path, 1, f"expected JSON Lines, or a CSV header with a `{key}` column")


def _row(pairs: Iterable[tuple[str, Any]]) -> Row:
    row: Row = {}
    for given_name, given in pairs:
        name = given_name.strip().lower()
        value = given.strip() if isinstance(given, str) else given
        if value in (None, "", []):
            continue
        if name and name in row:
            raise ValueError(f"`{name}` is given twice")
        row[name] = value
    return row
