"""A univariate time series."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, override

import numpy as np
from numpy.typing import ArrayLike

from tui_nn import limits
from tui_nn.data.alignment import Alignment, DuplicateTimeError, align_values
from tui_nn.data.arrays import (
    Array,
    compute_digests,
    compute_fingerprint,
    insert_rows,
    make_readonly,
    to_readonly_array,
)
from tui_nn.data.base import Data, DataKind, Signature
from tui_nn.data.dates import extend_dates, format_dates, parse_dates
from tui_nn.errors import UserError

# Consecutive values that must match for a window to count as a training sample. A lower value
# detects more overlap, but also more coincidences.
_OVERLAP_LENGTH = 8


class Series(Data):
    """A 1D array of `values`, with NaN for a missing value, and optional datetime64 `dates`."""

    kind = DataKind.SERIES
    row_noun = "value"
    sample_noun = "window"
    is_ordered = True

    def __init__(
        self, values: ArrayLike, name: str = "value", dates: ArrayLike | None = None
    ) -> None:
        self.values = to_readonly_array(values, "values", allow_missing=True)
        self.dates = None if dates is None else parse_dates(dates)
        self.name = name
        if self.values.ndim != 1:
            raise UserError(
                f"The values have the shape {self.values.shape}.", "Pass a 1D array of numbers."
            )
        limits.check_count(len(self), limits.MAX_SERIES_VALUES, "values")
        if self.dates is not None and self.dates.shape != self.values.shape:
            raise UserError(
                f"There are {len(self)} values but {self.dates.size} dates.",
                "Give a date for each value.",
            )

    @classmethod
    @override
    def create_empty(cls, grid: tuple[int, int] | None = None, targets: int | None = None) -> Self:
        """Return an empty series. `grid` and `targets` are ignored."""
        return cls([])

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"<Series: {len(self)} values>"

    @property
    @override
    def signature(self) -> Signature:
        return Signature(self.kind)

    @cached_property
    @override
    def fingerprint(self) -> str:
        """A checksum of `regular.values`. A changed date affects it only if a value moves."""
        try:
            return compute_fingerprint(self.regular.values)
        except DuplicateTimeError:
            return compute_fingerprint(self.values)

    @property
    @override
    def has_target(self) -> Array:
        return make_readonly(~np.isnan(self.values))

    @override
    def drop_unlabelled(self) -> Self:
        return self  # Dropping a missing value would shift the later time steps.

    @cached_property
    def forward_filled(self) -> Array:
        return make_readonly(forward_fill(self.values))

    @cached_property
    def alignment(self) -> Alignment | None:
        """The Alignment, or None without dates. Conflicting values raise DuplicateTimeError."""
        return None if self.dates is None else align_values(self.dates, self.values)

    @cached_property
    def regular(self) -> Series:
        """The series that models receive: sorted by date, with one value or NaN per time step."""
        alignment = self.alignment
        if alignment is None or (alignment.is_unchanged and not alignment.is_off_grid.any()):
            return self
        is_used = ~alignment.is_off_grid
        series = Series(alignment.values[is_used], self.name, alignment.times[is_used])
        # Inferring the step again, from the filled dates, could give another result.
        series.alignment = replace(
            alignment,
            times=alignment.times[is_used],
            values=series.values,
            source_rows=np.arange(len(series)),
            is_off_grid=np.zeros(len(series), bool),
            duplicate_rows=np.arange(0),
        )
        return series

    @property
    def regular_source_rows(self) -> Array:
        """For each value of `regular`, its index in this series, or INSERTED."""
        if self.alignment is None:
            return np.arange(len(self))
        rows: Array = self.alignment.source_rows[~self.alignment.is_off_grid]
        return rows

    def get_future_dates(self, count: int) -> list[str | None] | None:
        return None if self.dates is None else format_dates(self._get_next_dates(count))

    def _get_next_dates(self, count: int) -> Array:
        assert self.dates is not None
        alignment = self.alignment if count else None
        if alignment is None or alignment.grid is None or np.isnat(alignment.times[-1]):
            return np.full(count, "NaT", self.dates.dtype)
        return alignment.grid.get_next_times(count)

    def get_position_labels(self, indices: Sequence[int]) -> list[str] | list[int]:
        """Return the date or 1-based position for each of `indices`, even beyond the end."""
        if self.dates is None or not len(self):
            return [index + 1 for index in indices]
        future_dates = self._get_next_dates(max(0, max(indices, default=0) + 1 - len(self)))
        dates = np.concatenate([self.dates, future_dates]) if len(future_dates) else self.dates
        return [text or "?" for text in format_dates(dates[list(indices)])]

    def format_axis_labels(self, positions: Sequence[int]) -> list[str]:
        """Return the plot axis labels for the 1-based `positions`."""
        return list(map(str, self.get_position_labels([position - 1 for position in positions])))

    @property
    def position_name(self) -> str:
        return "position" if self.dates is None else "date"

    @override
    def compute_row_digests(self) -> Array:
        timestamps = [] if self.dates is None else [self.dates.astype("M8[s]").astype(float)]
        return compute_digests(np.column_stack([self.values, *timestamps]))

    @override
    def take(self, indices: ArrayLike) -> Self:
        row_indices = np.asarray(indices, dtype=np.intp)
        return type(self)(
            self.values[row_indices],
            self.name,
            None if self.dates is None else self.dates[row_indices],
        )

    @override
    def insert_rows(self, rows: Self, at: int) -> Self:
        dates = None if len(self) else rows.dates
        if self.dates is not None and len(self):
            new_dates = rows.dates
            if new_dates is None:  # Continue the preceding dates, up to the next existing date.
                new_dates = (
                    extend_dates(self.dates[:at], len(rows))
                    if at
                    else np.full(len(rows), "NaT", self.dates.dtype)
                )
                if at < len(self):
                    new_dates[new_dates >= self.dates[at]] = "NaT"
            dates = insert_rows(self.dates, new_dates, at)
        return type(self)(insert_rows(self.values, rows.values, at), self.name, dates)

    @override
    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "values": self.values,
            "dates": None if self.dates is None else format_dates(self.dates),
        }

    def make_windows(self, window: int) -> tuple[Array, Array]:
        """Return the forward-filled sliding windows (n, window) and their targets (n, 1).

        A target is the value after its window, and is NaN if it must not be scored.
        """
        if self.regular is not self:
            return self.regular.make_windows(window)
        if len(self) <= window:
            raise UserError(
                f"The series has length {len(self)}, too short for a window of {window}.",
                f"Give at least {window + 1} values.",
            )
        windows = np.lib.stride_tricks.sliding_window_view(self.forward_filled[:-1], window)
        targets = self.values[window:, None]
        first_valid_index = int(self.has_target.argmax())
        if (
            first_valid_index >= window
        ):  # This value fills its own window, which would leak the target.
            targets = targets.copy()
            targets[first_valid_index - window] = np.nan
        return windows, targets

    @override
    def get_targets(self, signature: Signature) -> Array:
        return self.make_windows(signature.input_count or 1)[1]

    @override
    def get_scorable_indices(self, signature: Signature) -> Array:
        indices = np.flatnonzero(~np.isnan(self.get_targets(signature))) + (
            signature.input_count or 1
        )
        rows: Array = self.regular_source_rows[indices]
        return rows

    @override
    def compute_sample_digests(self, signature: Signature) -> Array:
        sample_length = self.get_inputs(signature).shape[1] + 1
        windows = np.lib.stride_tricks.sliding_window_view(self.regular.values, sample_length)
        return compute_digests(windows[:, -_OVERLAP_LENGTH:])

    @override
    def predict_baselines(
        self, signature: Signature, training_set: Data | None
    ) -> dict[str, Array]:
        return {"last_value": self.get_inputs(signature)[:, -1:]}

    @override
    def _describe_schema(self, other: Data) -> str:
        return "a series"

    @override
    def _select_inputs(self, signature: Signature) -> Array:
        return self.make_windows(signature.input_count or 1)[0]


def forward_fill(values: Array) -> Array:
    """Replace each NaN in `values` with the previous value, or the first value if none precedes.

    Interpolation would leak future values into the inputs.
    """
    is_present = ~np.isnan(values)
    if is_present.all():
        return values
    if not is_present.any():
        raise UserError(
            f"All {len(values)} values of the series are missing.", "Give at least one number."
        )
    return values[
        np.maximum.accumulate(np.where(is_present, np.arange(len(values)), is_present.argmax()))
    ]
