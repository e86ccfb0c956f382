"""Serialization of data sets as sample files, CSV or text bitmaps."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from tui_nn.data import Data, Patterns
from tui_nn.errors import UserError
from tui_nn.formats import native_csv, sample_pickle, text_bitmaps
from tui_nn.formats.output_paths import check_suffix


def encode_data(data: Data, suffix: str | None = None) -> bytes:
    """Serialize `data` in the format for `suffix`, which defaults to `data.suffix`."""
    suffix = data.suffix if suffix is None else suffix.lower()
    if suffix not in (".pkl", ".csv", ".txt"):
        description = f"a {suffix} file" if suffix else "a file with no suffix"
        raise UserError(f"Cannot write {description}.", "End the name with .pkl, .csv or .txt.")
    if suffix == ".csv":
        return _quote_empty_last_row(native_csv.encode_csv(data))
    if not isinstance(data, Patterns):
        raise UserError(f"A {suffix} file cannot hold a {data.kind}.", "End the name with .csv.")
    return (
        text_bitmaps.encode_bitmaps(data)
        if suffix == ".txt"
        else sample_pickle.encode_sample_file(data)
    )


def _quote_empty_last_row(content: bytes) -> bytes:
    """Quote a last row of only missing values, so that it is not dropped as a blank row."""
    start = content.rfind(b"\n", 0, -1) + 1
    return content if content[start:].strip(b",\n") else content[:start] + b'""' + content[start:]


def list_suffixes(data: Data) -> tuple[str, ...]:
    """Return the suffixes of the formats that can store `data`."""
    return (".pkl", ".csv", ".txt") if isinstance(data, Patterns) else (".csv",)


def check_native_suffix(data: Data, path: Path) -> None:
    """Raise UserError if the suffix of `path` denotes a format other than `data.suffix`."""
    # Any text may end in .txt, as the original's sample file does.
    check_suffix(path, data.suffix, [".txt"], "Press w for the other formats.")


def describe_data_loss(data: Data, suffix: str | None) -> str | None:
    """Return a warning if the format for `suffix` cannot store `data` exactly, else None."""
    if (
        (suffix or "").lower() == ".txt"
        and isinstance(data, Patterns)
        and (data.cells * 16 % 1).any()
    ):
        return "Text pictures round greys to sixteenths; .csv and .pkl keep them exactly."
    return None


def encode_csv_rows(rows: Iterable[Sequence[object]]) -> bytes:
    """Serialize `rows` as CSV, with text escaped against spreadsheet formula injection."""
    return native_csv.encode_lines(map(native_csv.format_row, rows))
