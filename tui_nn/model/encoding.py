"""Conversion between values in the data's units and a network's inputs and outputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.data.batches import iter_batch_slices
from tui_nn.data.normalization import Normalization, normalize_cells
from tui_nn.model.outliers import replace_outliers


@dataclass(frozen=True, eq=False)
class Encoding:
    """The transforms applied before and after the network. A field that is None is skipped.

    With x the inputs after outlier replacement, one-hot encoding, imputation and, if `log` is
    set, the logarithm:

    network input = (x − x·anchor − input_shift) / input_scale
    prediction    = output × output_scale + output_shift + x·linear, exponentiated if `log` is set
    """

    log: bool = False
    anchor: Array | None = None  # (inputs,): weights that estimate a window's level
    input_shift: Array | None = None  # (inputs,)
    input_scale: Array | None = None
    output_shift: Array | None = None  # (outputs,)
    output_scale: Array | None = None
    linear: Array | None = None  # (inputs, outputs): autoregression coefficients
    fill: Array | None = None  # (inputs,): imputed values for missing inputs
    category_counts: tuple[int, ...] = ()  # Per column; 0 for a numeric column
    typical_step: Array | None = None  # (1,): a series' step size, for outlier detection
    normalization: Normalization = Normalization.NONE  # Of drawings, before everything else
    grid: tuple[int, int] | None = None  # Width and height, which `normalization` needs

    def encode_inputs(self, rows: Array) -> Array:
        """Return the network inputs for `rows` (n, columns) in the data's units."""
        rows = self._normalize_drawings(rows)
        rows = expand_categories(self._replace_outliers(rows), self.category_counts)
        if self.fill is not None:
            rows = np.where(np.isnan(rows), self.fill, rows)
        inputs = self._apply_log(rows)
        if self.anchor is not None:
            inputs = inputs - (inputs @ self.anchor)[:, None]
        if self.input_shift is not None:
            inputs = inputs - self.input_shift
        return inputs if self.input_scale is None else inputs / self.input_scale

    def encode_targets(self, rows: Array, targets: Array) -> Array:
        """Return the network outputs that would decode to `targets` for these `rows`."""
        residuals: Array = self._apply_log(targets) - self._compute_offset(rows)
        return residuals if self.output_scale is None else residuals / self.output_scale

    def decode_outputs(self, rows: Array, outputs: Array) -> Array:
        """Return the predictions, in the data's units, for the network's `outputs` on `rows`."""
        scaled_outputs = outputs if self.output_scale is None else outputs * self.output_scale
        predictions: Array = scaled_outputs + self._compute_offset(rows)
        return np.exp(predictions) if self.log else predictions

    def _compute_offset(self, rows: Array) -> Array | float:
        """Return the part of the prediction that does not come from the network."""
        shift = 0.0 if self.output_shift is None else self.output_shift
        if self.linear is None:
            return shift
        offset: Array = shift + self._apply_log(self._replace_outliers(rows)) @ self.linear
        return offset

    def _normalize_drawings(self, rows: Array) -> Array:
        if self.normalization == Normalization.NONE or self.grid is None:
            return rows
        normalized_rows = np.empty(rows.shape, np.result_type(rows, np.float32))
        for batch in iter_batch_slices(*rows.shape):
            cells = rows[batch].astype(normalized_rows.dtype).reshape(-1, *self.grid[::-1])
            normalized_rows[batch] = normalize_cells(cells, self.normalization).reshape(
                len(cells), -1
            )
        return normalized_rows

    def _replace_outliers(self, rows: Array) -> Array:
        return rows if self.typical_step is None else replace_outliers(rows, self.typical_step[0])

    def _apply_log(self, values: Array) -> Array:
        return np.log(values) if self.log else values


def expand_categories(rows: Array, category_counts: Sequence[int]) -> Array:
    """Expand each column of category codes to one column per category.

    `category_counts` is 0 for a numeric column. A missing code gives NaN in all its columns.
    """
    if not any(category_counts):
        return rows
    widths = np.maximum(category_counts, 1)
    encoded: Array = np.repeat(rows, widths, axis=1)
    codes = np.concatenate([np.arange(width) for width in widths])
    is_categorical = np.repeat(np.array(category_counts) > 0, widths)
    np.equal(
        encoded, codes, out=encoded, where=is_categorical & ~np.isnan(encoded), casting="unsafe"
    )
    return encoded
