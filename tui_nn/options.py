"""Option declarations and value parsers.

Each option is declared once, as a field of Recipe or ReadOptions. The command line, the settings
form, the Python keywords, the report and the model file all use that declaration.
"""

import csv
import math
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar, override

from tui_nn import limits
from tui_nn.errors import UserError
from tui_nn.text.strings import quote_csv_cell


class ValueType:
    """Base class that parses, formats and describes the accepted values of an option."""

    metavar = ""
    choices: Sequence[str] = ()
    is_repeatable = False  # Whether the flag may be given several times, with one item each time

    @property
    def description(self) -> str:
        return " or ".join(filter(None, [", ".join(self.choices[:-1]), *self.choices[-1:]]))

    def parse(self, value: Any) -> Any:
        """Return the validated form of `value`, an object or a string, or raise ValueError."""
        raise NotImplementedError

    def format_value(self, value: Any) -> str:
        """Return `value` as a string that `parse` accepts."""
        return str(value)


@dataclass(frozen=True)
class Number(ValueType):
    """A finite number from `low` to `high`, inclusive."""

    low: float = 0
    high: float = math.inf
    is_integer: bool = False

    @property
    def metavar(self) -> str:  # type: ignore[override]
        return "N" if self.is_integer else "X"

    @property
    @override
    def description(self) -> str:
        if self.high < math.inf:
            noun = "whole number" if self.is_integer else "number"
            return f"a {noun} from {self.low:,} to {self.high:,}"
        return "a number above 0" if self.low else "a number, 0 or more"

    @override
    def parse(self, value: Any) -> Any:
        if isinstance(value, str):
            value = int(value) if self.is_integer else float(value.replace(",", "."))
        is_number = isinstance(value, Integral if self.is_integer else Real)
        if not is_number or isinstance(value, bool) or not self.low <= value <= self.high:
            raise ValueError
        if value == math.inf:
            raise ValueError
        return int(value) if self.is_integer else float(value)


class OneOf(ValueType):
    """One of `choices`, or of `hidden_choices`, which are accepted but not listed in help."""

    def __init__(self, *choices: str, hidden_choices: Container[str] = ()) -> None:
        self.choices, self._hidden_choices = choices, hidden_choices
        self.metavar = "|".join(choices)

    @override
    def parse(self, value: Any) -> Any:
        if not (
            isinstance(value, str) and (value in self.choices or value in self._hidden_choices)
        ):
            raise ValueError
        return value


class Switch(ValueType):
    """The value type of a boolean option."""

    choices = ("on", "off")
    description = "true or false"
    _BOOLEAN_BY_TEXT: ClassVar = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
        ("false", "no", "off", "0"), False
    )

    @override
    def parse(self, value: Any) -> Any:
        if str(value).lower() not in self._BOOLEAN_BY_TEXT:
            raise ValueError
        return self._BOOLEAN_BY_TEXT[str(value).lower()]

    @override
    def format_value(self, value: Any) -> str:
        return "on" if value else "off"


class CountOrPercentage(ValueType):
    """An integer count, or a percentage such as "20%"."""

    metavar = "N|N%"
    description = "a whole number, or a percentage such as 20%"

    @override
    def parse(self, value: Any) -> Any:
        if isinstance(value, float) and 0 < value < 1:
            value = f"{100 * value:g}%"
        if isinstance(value, str) and value.endswith("%"):
            percent = Number(0, 99.9).parse(value[:-1])
            return f"{percent:g}%" if percent else 0
        return Number(0, limits.MAX_SERIES_VALUES, is_integer=True).parse(value)

    @staticmethod
    def resolve_count(size: int | str, total: int) -> int:
        """Return `size` as a count. A percentage is taken of `total`."""
        return round(float(size[:-1]) / 100 * total) if isinstance(size, str) else size


class CellCount(CountOrPercentage):
    """A number of cells, or a percentage of a grid up to 100%."""

    description = "a number of cells, or a percentage such as 10%"

    @override
    def parse(self, value: Any) -> Any:
        value = value.strip() if isinstance(value, str) else value
        return value if value == "100%" else super().parse(value)


NOISE_TYPE_CHOICES = OneOf("flip", "erase", "add")


class WeightRanges(ValueType):
    """Initial weight ranges of the hidden layers and the output. One number sets both."""

    metavar = "X"
    description = "a number such as 0.5; or 0.2/2 for the hidden layers and the output"

    @override
    def parse(self, value: Any) -> Any:
        parts = value.replace("±", "").split("/") if isinstance(value, str) else value
        ranges = [*map(Number(0, 1000).parse, parts if hasattr(parts, "__iter__") else [parts])]
        hidden, output = ranges * 2 if len(ranges) == 1 else ranges
        return hidden, output

    @override
    def format_value(self, value: Any) -> str:
        return "/".join(dict.fromkeys(str(bound).removesuffix(".0") for bound in value))


class LayerSizes(ValueType):
    """The unit count of each hidden layer."""

    metavar = "N[,N]"
    description = "the units in each layer, such as 8 or 16,8; or 0 alone for no hidden layer"

    @override
    def parse(self, value: Any) -> Any:
        if isinstance(value, str):
            value = re.sub("[,+]", " ", value).replace("-", " -").split() or [value]
        raw_sizes = value if hasattr(value, "__iter__") else [value]
        sizes = tuple(map(Number(0, limits.MAX_WEIGHTS, is_integer=True).parse, raw_sizes))
        limits.check_count(
            len(sizes), limits.MAX_HIDDEN_LAYERS, "hidden layers", "Use fewer layers."
        )
        if sizes != (0,) and 0 in sizes:
            raise ValueError
        return () if sizes == (0,) else sizes

    @override
    def format_value(self, value: Any) -> str:
        return ",".join(map(str, value)) or "0"


class GridSize(ValueType):
    """A grid's (width, height) in cells."""

    metavar = "WxH"
    description = "WIDTHxHEIGHT, such as 7x9"

    @override
    def parse(self, value: Any) -> Any:
        text = self.format_value(value) if isinstance(value, tuple | list) else str(value)
        if not (match := re.fullmatch(r"(\d{1,9}) *[xX×] *(\d{1,9})", text)):
            raise ValueError
        limits.check_grid(int(match[1]), int(match[2]))
        return int(match[1]), int(match[2])

    @override
    def format_value(self, value: Any) -> str:
        return "x".join(map(str, value))


class Text(ValueType):
    """A string that fully matches the regular expression `pattern`."""

    description = ""

    def __init__(self, metavar: str, description: str, pattern: str = ".+") -> None:
        self.metavar, self.description, self._pattern = metavar, description, pattern

    @override
    def parse(self, value: Any) -> Any:
        text = "".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
        if not re.fullmatch(self._pattern, text):
            raise ValueError
        return text


class Columns(ValueType):
    """Column names or 1-based column numbers, written as one CSV row."""

    metavar = "A,B"
    description = "columns' names, or their numbers from 1, with commas between them"

    @override
    def parse(self, value: Any) -> Any:
        raw_names = next(csv.reader([value]), []) if isinstance(value, str) else value
        names = tuple(
            str(name).strip()
            for name in (raw_names if hasattr(raw_names, "__iter__") else [raw_names])
        )
        if not names or not all(names):
            raise ValueError
        return names

    @override
    def format_value(self, value: Any) -> str:
        return ",".join(map(quote_csv_cell, value))


class Conditions(ValueType):
    """Row filters, parsed to a tuple of `COLUMN=VALUE` strings."""

    metavar = "COLUMN=VALUE"
    description = "COLUMN=VALUE, such as shop=north"
    is_repeatable = True

    @override
    def parse(self, value: Any) -> Any:
        """Accept a mapping, a sequence of conditions, or a string of comma-separated conditions."""
        if isinstance(value, Mapping):
            value = [f"{column}={cell}" for column, cell in value.items()]
        elif isinstance(value, str):
            parts = Columns().parse(value)
            value = parts if all("=" in part for part in parts) else [value]
        conditions = tuple(value) if isinstance(value, Iterable) else ()
        if not conditions or not all(re.match("[^=]+=", str(item)) for item in conditions):
            raise ValueError
        return tuple(map(str, conditions))

    @override
    def format_value(self, value: Any) -> str:
        return Columns().format_value(value)


@dataclass(frozen=True)
class Option:
    """The declaration of one option: its names, help text and value type."""

    name: str  # The Python keyword
    label: str  # Shown in the settings form
    description: str
    value_type: ValueType
    kinds: tuple[str, ...] = ()  # The data kinds that it applies to; empty for all
    flag_name: str = ""  # The command-line flag, if it differs from `name`
    unset_label: str = "auto"  # Displayed if no recipe sets a value
    affects_step: bool = True  # Whether a single step depends on it
    is_advanced: bool = False  # Whether the settings form hides it initially

    @property
    def flag(self) -> str:
        return f"--{self.flag_name or self.name.replace('_', '-')}"

    def is_applicable(self, kind: str) -> bool:
        return not self.kinds or kind in self.kinds

    def parse(self, value: Any) -> Any:
        """Return the validated `value`, or raise a UserError that lists the accepted values."""
        try:
            return self.value_type.parse(value)
        except UserError:
            raise
        except ValueError, OverflowError:
            message = f"{self.flag[2:]} cannot be {value!r}."
            raise UserError(message, f"Give {self.value_type.description}.") from None

    def format_arguments(self, value: Any) -> list[str]:
        """Return the command-line arguments that set this option to `value`."""
        if isinstance(self.value_type, Switch):
            return [self.flag if self.parse(value) else f"--no-{self.flag[2:]}"]
        if self.value_type.is_repeatable:
            return [part for item in self.parse(value) for part in format_argument(self.flag, item)]
        return format_argument(self.flag, self.value_type.format_value(self.parse(value)))


Options = Mapping[str, Option]


def declare_option(
    default: Any, label: str, description: str, value_type: ValueType, **attributes: Any
) -> Any:
    """Return a dataclass field whose metadata holds the arguments of an Option."""
    return field(default=default, metadata={"option": (label, description, value_type, attributes)})


def collect_options(settings_class: Any) -> dict[str, Option]:
    """Return the options that the dataclass `settings_class` declares, by name."""
    declarations = (
        (option_field.name, option_field.metadata["option"])
        for option_field in fields(settings_class)
        if option_field.metadata
    )
    return {
        name: Option(name, *arguments, **attributes)
        for name, (*arguments, attributes) in declarations
    }


def drop_none_values(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def parse_options(values: Mapping[str, Any], options: Options) -> dict[str, Any]:
    """Validate `values` against `options`, and return those that are not None."""
    if unknown_names := [name for name in drop_none_values(values) if name not in options]:
        raise UserError(
            f"There is no option {unknown_names[0]!r}.", f"Choose from {', '.join(options)}."
        )
    return {name: options[name].parse(value) for name, value in drop_none_values(values).items()}


def format_argument(flag: str, value: str) -> list[str]:
    """Return `flag` and `value` as arguments, joined by "=" if `value` resembles a flag."""
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]


def format_arguments(values: Mapping[str, Any], options: Options) -> list[str]:
    """Return the command-line arguments that reproduce `values`, sorted by option name."""
    return [
        argument
        for name, value in sorted(drop_none_values(values).items())
        for argument in options[name].format_arguments(value)
    ]
