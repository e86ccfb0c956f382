"""The options that say how to read a file, and the error that asks for one."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, override

from tui_nn.data import DATA_CLASSES, Data, DataKind, Signature
from tui_nn.errors import AmbiguousFormatError
from tui_nn.formats.label_lists import LabelList
from tui_nn.options import (
    Columns,
    Conditions,
    GridSize,
    Number,
    OneOf,
    Switch,
    Text,
    collect_options,
    declare_option,
    drop_none_values,
    parse_options,
)

ReadProgressCallback = Callable[[float], object]
_PATTERNS_ONLY = (DataKind.PATTERNS,)
_SERIES_ONLY = (DataKind.SERIES,)
_TABLE_ONLY = (DataKind.TABLE,)


class AmbiguousGridError(AmbiguousFormatError):
    """An ambiguity that a value of --grid also resolves."""

    grid_choices: dict[str, str]  # A description by command-line value


class _CodecName(Text):
    """The name of a text codec."""

    @override
    def parse(self, value: Any) -> Any:
        try:
            "a".encode(value)
        except (LookupError, TypeError) as error:
            raise ValueError from error
        return value


@dataclass(frozen=True)
class ReadOptions:
    """Options that resolve ambiguities in a data file. None selects automatic detection."""

    kind: str | None = declare_option(
        None, "Kind", "the kind of data", OneOf(*DATA_CLASSES), flag_name="as"
    )
    grid: tuple[int, int] | None = declare_option(
        None, "Grid", "the grid's width and height", GridSize(), kinds=_PATTERNS_ONLY
    )
    label: str | None = declare_option(
        None,
        "Label",
        "where a row has its label",
        OneOf("first", "last", "one-hot", "binary", "none"),
        kinds=_PATTERNS_ONLY + _TABLE_ONLY,
    )
    labels: tuple[str, ...] | None = declare_option(
        None,
        "Labels",
        "labels for unlabelled patterns, in order",
        LabelList(),
        kinds=_PATTERNS_ONLY,
    )
    ink: str | None = declare_option(
        None,
        "Ink",
        "the characters that are ink, or dark or light for images",
        Text("CHARS|dark|light", "the characters that are ink, such as '#', or dark or light"),
        kinds=_PATTERNS_ONLY,
    )
    crop: bool | None = declare_option(
        None, "Crop", "crop each image to its ink", Switch(), kinds=_PATTERNS_ONLY
    )
    column: str | None = declare_option(
        None,
        "Column",
        "a series' column or a table's target, counting from 1",
        Text("NAME|NUMBER", "a column's name, or its number from 1", r"(?!0+$).+"),
    )
    targets: int | None = declare_option(
        None,
        "Targets",
        "a table's last N columns are targets",
        Number(0, 10**9, True),
        kinds=_TABLE_ONLY,
    )
    row: int | None = declare_option(
        None,
        "Row",
        "the series to take, where each row is one",
        Number(1, 10**9, True),
        kinds=_SERIES_ONLY,
    )
    decimal: str | None = declare_option(
        None, "Decimal mark", "the decimal mark", OneOf("point", "comma")
    )
    date_order: str | None = declare_option(
        None,
        "Date order",
        "how to read a date such as 01/02/2024",
        OneOf("day-first", "month-first"),
        kinds=_SERIES_ONLY,
    )
    duplicate_dates: str | None = declare_option(
        None,
        "Duplicate dates",
        "which value to use where one date has several",
        OneOf("first", "last", "mean", "sum"),
        kinds=_SERIES_ONLY,
    )
    where: tuple[str, ...] | None = declare_option(
        None, "Where", "keep only the rows with this value; may be repeated", Conditions()
    )
    ignore: tuple[str, ...] | None = declare_option(
        None, "Ignore", "columns to leave out", Columns()
    )
    inputs: tuple[str, ...] | None = declare_option(
        None, "Inputs", "the only columns to use as inputs", Columns(), kinds=_TABLE_ONLY
    )
    categories: tuple[str, ...] | None = declare_option(
        None, "Categories", "inputs to treat as categorical", Columns(), kinds=_TABLE_ONLY
    )
    numbers: tuple[str, ...] | None = declare_option(
        None, "Numbers", "inputs to treat as numeric", Columns(), kinds=_TABLE_ONLY
    )
    target_type: str | None = declare_option(
        None,
        "Target type",
        "what a target of whole numbers is",
        OneOf("classes", "numbers"),
        kinds=_TABLE_ONLY,
    )
    missing: str | None = declare_option(
        None,
        "Missing",
        "a code for a missing value, or none",
        Text("VALUE", "a code such as -999, or none"),
        kinds=_SERIES_ONLY + _TABLE_ONLY,
    )
    encoding: str | None = declare_option(
        None,
        "Encoding",
        "for text that is not Unicode",
        _CodecName("NAME", "a name such as cp1252"),
    )
    sheet: str | None = declare_option(
        None,
        "Sheet",
        "a workbook's sheet, or an array of an .npz file",
        Text("NAME|NUMBER", "a sheet's name or number"),
    )
    # The signature of a model or of the open data set. It resolves ambiguities and sets cropping.
    expected_signature: Signature | None = None

    @classmethod
    def parse(cls, **values: Any) -> ReadOptions:
        """Validate `values`, which are objects or strings, and return them as ReadOptions."""
        values_by_field = {
            "kind" if name in ("as", "as_") else name: value for name, value in values.items()
        }
        return cls(**parse_options(values_by_field, READ_OPTIONS))

    @property
    def values(self) -> dict[str, Any]:
        """The options that are set, as keyword arguments for `parse`."""
        return drop_none_values({name: getattr(self, name) for name in READ_OPTIONS})

    @property
    def likely_kind(self) -> str | None:
        """The explicit `kind`, or the one implied by another option or `expected_signature`."""
        applicable_kinds = (READ_OPTIONS[name].kinds for name in self.values)
        implied_kind = next((kinds[0] for kinds in applicable_kinds if len(kinds) == 1), None)
        return (
            self.kind
            or implied_kind
            or (self.expected_signature.kind if self.expected_signature else None)
        )

    def find_unused_options(
        self, kind: str, layout: str = "", supported_options: Sequence[str] | None = None
    ) -> dict[str, str]:
        """Return a message for each option that is set but has no effect, by option name.

        `supported_options` lists the only options that apply to the special file `layout`.
        """

        def is_used(name: str) -> bool:
            if name == "kind":
                return self.kind == kind
            return (
                READ_OPTIONS[name].is_applicable(kind)
                if supported_options is None
                else name in supported_options
            )

        description = layout or f"{kind} data"
        return {
            name: f"The option {READ_OPTIONS[name].flag[2:]} does not apply to {description}."
            for name in self.values
            if not is_used(name)
        }

    def create_empty_data(self, path: Path) -> Data:
        """Return the empty data set for a new or empty file at `path`."""
        kind = self.likely_kind or ("table" if path.suffix.lower() == ".csv" else "patterns")
        grid = self.grid or (self.expected_signature.grid if self.expected_signature else None)
        return DATA_CLASSES[kind].create_empty(grid, self.targets)


READ_OPTIONS = collect_options(ReadOptions)


def is_step_file(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".toml"


def make_ambiguity_error(
    message: str, option: str, choices: dict[str, str], alternative: str = ""
) -> AmbiguousFormatError:
    """Return an error whose hint lists `choices` as command-line arguments for `option`."""
    formatted_choices = [
        f"{format_choice(option, value)} ({description})" for value, description in choices.items()
    ]
    choice_list = ", ".join(formatted_choices[:8]) + (", …" if len(formatted_choices) > 8 else "")
    return AmbiguousFormatError(
        message,
        f"Choose {choice_list}{alternative and ', or ' + alternative}.",
        option,
        choices,
        alternative,
    )


def format_choice(option: str, value: str) -> str:
    """Return the shell arguments that give `value` to the read option named `option`."""
    return shlex.join(READ_OPTIONS[option].format_arguments(value))
