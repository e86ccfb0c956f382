"""Noise for drawings: an exact number of cells flipped, erased or added."""

from dataclasses import dataclass
from typing import Any, override

import numpy as np

from tui_nn import limits
from tui_nn.data import Data
from tui_nn.data.arrays import Array
from tui_nn.data.batches import iter_batch_slices
from tui_nn.data.patterns import Patterns
from tui_nn.errors import UserError
from tui_nn.options import (
    NOISE_TYPE_CHOICES,
    CellCount,
    CountOrPercentage,
    Number,
    ValueType,
    collect_options,
    declare_option,
    drop_none_values,
    parse_options,
)

NoiseLevel = int | str  # A number of cells, or a percentage of the grid such as "10%"
NOISE_PARTICIPLES = {"flip": "flipped", "erase": "erased", "add": "added"}


class _NoiseLevels(ValueType):
    metavar = "N,N|N%,N%"
    description = "numbers of cells or percentages, such as 2,4 or 10%,20%"

    @override
    def parse(self, value: Any) -> Any:
        items = value.split(",") if isinstance(value, str) else np.array(value, object, ndmin=1)
        if not len(items):
            raise ValueError
        return tuple(dict.fromkeys(map(CellCount().parse, items)))

    @override
    def format_value(self, value: Any) -> str:
        return ",".join(map(str, value))


@dataclass(frozen=True)
class NoiseOptions:
    """The noise for testing, or for writing a file. None selects a default."""

    noise: tuple[NoiseLevel, ...] | None = declare_option(
        None, "Noise", "cells to change in each copy", _NoiseLevels(), kinds=("patterns",)
    )
    noise_type: str | None = declare_option(
        None, "Noise type", "how noise changes a cell", NOISE_TYPE_CHOICES, kinds=("patterns",)
    )
    copies: int | None = declare_option(
        None,
        "Copies",
        "noisy copies of each sample at each level",
        Number(1, limits.MAX_SAMPLES, True),
        kinds=("patterns",),
    )

    @classmethod
    def parse(cls, **values: Any) -> NoiseOptions:
        """Return validated options from values or from command line text."""
        return cls(**parse_options(values, NOISE_OPTIONS))

    @property
    def values(self) -> dict[str, Any]:
        """The options that are set, by name."""
        return drop_none_values(vars(self))

    def check_applicable(self, kind: str) -> None:
        """Raise UserError if an option is set and data of this `kind` has no cells."""
        for name in self.values:
            if not (option := NOISE_OPTIONS[name]).is_applicable(kind):
                raise UserError(
                    f"{option.flag} is for patterns, but this is {kind} data.",
                    f"Omit {option.flag}.",
                )


NOISE_OPTIONS = collect_options(NoiseOptions)


def resolve_noise_level(level: NoiseLevel, cell_count: int) -> int:
    """Return `level` as a number of cells. A percentage above 0 is at least one cell."""
    count = max(CountOrPercentage.resolve_count(level, cell_count), int(isinstance(level, str)))
    if count > cell_count:
        raise UserError(
            f"The noise level is {level} cells, but the grid has only {cell_count}.",
            f"Give a level from 0 to {cell_count}.",
        )
    return count


def add_noise(rows: Array, count: int, noise_type: str | None, rng: np.random.Generator) -> Array:
    """Return `rows` (n, cells) with `count` different cells changed in each.

    "flip" (also None) inverts any cell, "erase" blanks inked cells, and "add" inks blank cells. A
    row with fewer such cells has all of them changed.
    """
    noisy_rows = np.array(rows)
    for batch in iter_batch_slices(*rows.shape) if count else ():
        clean = rows[batch]
        changed = {"erase": np.zeros_like(clean), "add": np.ones_like(clean)}.get(
            noise_type or "flip", 1 - clean
        )
        is_eligible = {"erase": clean >= 0.5, "add": clean < 0.5}.get(noise_type or "flip", True)
        priorities = np.where(is_eligible, rng.random(clean.shape), np.inf)
        cutoffs = np.partition(priorities, count - 1, axis=1)[:, count - 1, None]
        noisy_rows[batch] = np.where((priorities <= cutoffs) & is_eligible, changed, clean)
    return noisy_rows


def make_noisy_copies(
    patterns: Patterns, level: NoiseLevel, noise_type: str | None, copy_count: int, seed: int
) -> Patterns:
    """Return `copy_count` consecutive noisy copies of each sample, without the originals."""
    limits.check_count(
        len(patterns) * copy_count, limits.MAX_SAMPLES, "noisy copies", "Give fewer copies."
    )
    count = resolve_noise_level(level, patterns.width * patterns.height)
    copies = patterns.take(np.arange(len(patterns)).repeat(copy_count))
    rows = add_noise(copies.rows, count, noise_type, np.random.default_rng(seed))
    return Patterns.from_indices(
        rows.reshape(copies.cells.shape), copies.class_indices, copies.classes, copies.class_ids
    )


def make_noisy_data(data: Data, options: NoiseOptions, seed: int = 0) -> Patterns:
    """Return the noisy copies of `data` for writing: one level, and by default one copy."""
    options.check_applicable(data.kind)
    if len(options.noise or ()) != 1:
        raise UserError(
            f"Noisy copies need one noise level, but {len(options.noise or ())} were given.",
            "Give one, such as 2 or 10%.",
        )
    assert isinstance(data, Patterns) and options.noise
    return make_noisy_copies(data, options.noise[0], options.noise_type, options.copies or 1, seed)
