"""A trained network with its encoding, settings and training metadata."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, override

import numpy as np
from numpy.typing import ArrayLike

from tui_nn.data import NO_LABEL, Data, Signature, Table
from tui_nn.data.arrays import Array, to_readonly_array
from tui_nn.data.batches import iter_batch_slices
from tui_nn.data.frames import as_named_frame, select_frame_columns
from tui_nn.errors import UserError
from tui_nn.model.encoding import Encoding
from tui_nn.nn.activations import ACTIVATIONS
from tui_nn.nn.config import TrainingConfig
from tui_nn.nn.history import History
from tui_nn.nn.losses import LOSSES
from tui_nn.nn.network import Network, select_top_units
from tui_nn.nn.stopping import StopReason
from tui_nn.storage import PathLike
from tui_nn.text.strings import format_list

# An input is reported when it exceeds the training range by this fraction of the range's width.
_RANGE_MARGIN = 0.5


class ErrorCurves(NamedTuple):
    """Training and test loss per epoch, on one scale."""

    loss_name: str
    errors: Sequence[float]
    test_errors: Sequence[float]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained network that takes inputs and returns predictions in the data's units."""

    signature: Signature
    network: Network  # float64, regardless of the training dtype
    encoding: Encoding
    config: TrainingConfig
    classes: list[str] = field(default_factory=list)  # Empty for regression
    class_ids: tuple[str, ...] = ()  # For patterns: class identifiers that survive renaming
    # Training metadata
    options: dict[str, Any] = field(default_factory=dict)  # Keyword arguments for make_recipe
    fingerprint: str = ""  # Of the training data
    training_digests: Array | None = None  # One per training sample; absent in version 1 files
    errors: tuple[float, ...] = ()  # One per epoch
    test_errors: tuple[float, ...] = ()  # One per epoch, if there was a test or holdout set
    seconds: float = 0.0
    # For a series: the model trained without the holdout values, and scored on them
    validation_model: Model | None = None
    input_ranges: Array | None = None  # For a table: (2, inputs), the minima and the maxima
    history: History | None = None  # Not saved
    # The number of samples behind each value of `errors` and of `test_errors`; 0 if unknown
    train_size: int = 0
    test_size: int = 0
    # The reject probability above which there is no answer. None compares it with the top class's.
    reject_threshold: float | None = None
    # Per epoch, the top class's accuracy on the training and test samples, if there was a test set
    accuracies: tuple[float, ...] = ()
    test_accuracies: tuple[float, ...] = ()
    best_epoch: int | None = None  # From 1: the epoch whose weights early stopping restored
    stop_reason: StopReason | None = None  # None after the last epoch, or an interruption

    @override
    def __repr__(self) -> str:
        return f"<Model: {self.architecture} {self.config.name}, for {self.kind}>"

    @property
    def kind(self) -> str:
        return self.signature.kind

    @property
    def grid(self) -> tuple[int, int] | None:
        return self.signature.grid

    @property
    def input_names(self) -> tuple[str, ...]:
        return self.signature.input_names

    @property
    def target_names(self) -> tuple[str, ...]:
        return self.signature.target_names

    @property
    def layers(self) -> list[int]:
        return list(self.network.sizes)

    @property
    def architecture(self) -> str:
        return "-".join(map(str, self.layers))

    @property
    def loss_name(self) -> str:
        """The display name of the loss in `errors`."""
        title = LOSSES[self.config.loss].title
        return title if self.encoding.linear is None else "autoregression residual error"

    @property
    def curve_note(self) -> str:
        """A note on how to interpret the error curve; empty if none is needed."""
        if self.encoding.linear is not None:
            return (
                "An autoregression is fitted first. A curve that stays at 0.5 adds nothing to it."
            )
        if self.encoding.output_scale is not None and not self.classes:
            return "The error is measured on the scaled targets, not in the data's units."
        return ""

    @property
    def is_error_summed(self) -> bool:
        """Whether an epoch's error is a sum over samples, which grows with their number."""
        return not LOSSES[self.config.loss].is_averaged

    def get_error_curves(
        self, errors: Sequence[float] | None = None, test_errors: Sequence[float] | None = None
    ) -> ErrorCurves:
        """Return the training and test error by epoch on one scale, to be shown side by side.

        Sums over different numbers of samples become errors per sample. `errors` and
        `test_errors` replace the model's own while it is still being trained.
        """
        errors = self.errors if errors is None else errors
        test_errors = self.test_errors if test_errors is None else test_errors
        sizes = {self.train_size, self.test_size}
        if not (self.is_error_summed and len(test_errors) and len(sizes) == 2 and all(sizes)):
            return ErrorCurves(self.loss_name, errors, test_errors)
        return ErrorCurves(
            f"{self.loss_name} per sample",
            np.divide(errors, self.train_size).tolist(),
            np.divide(test_errors, self.test_size).tolist(),
        )

    @property
    def outputs_probabilities(self) -> bool:
        """Whether the outputs are class probabilities from a softmax."""
        return ACTIVATIONS[self.network.activations[-1]].reject_logit is not None

    @property
    def can_reject(self) -> bool:
        """Whether the model can predict the reject class, "none of these"."""
        output = ACTIVATIONS[self.network.activations[-1]]
        return output.reject_logit == 0 or (output.is_threshold and bool(self.classes))

    @property
    def reached_target_loss(self) -> bool | None:
        """Whether the error fell to the recipe's `stop_at`; None if there was no such goal."""
        return None if self.config.stop_at is None else self.stop_reason == StopReason.STOP_AT

    @property
    def final_epoch(self) -> int:
        """The epoch, from 1, that the weights belong to."""
        return self.best_epoch or len(self.errors)

    @property
    def was_interrupted(self) -> bool:
        """Whether the user stopped the training before its last epoch."""
        return self.stop_reason is None and len(self.errors) < self.config.epochs

    def at_snapshot(self, snapshot: int) -> Model:
        """Return the model with the weights at index `snapshot` of its history."""
        if not self.history:
            return self
        snapshot = min(snapshot, len(self.history) - 1)
        network = self.network.copy()
        network.parameters[:] = self.history.parameters[snapshot]
        validation_model = self.validation_model and self.validation_model.at_snapshot(snapshot)
        return replace(self, network=network, validation_model=validation_model)

    def prepare_inputs(self, inputs: Data | ArrayLike) -> Array:
        """Return `inputs` (a data set, one sample or many) as (n, inputs) in the data's units."""
        if isinstance(inputs, Data) or any(self.signature.categories) or self._is_frame(inputs):
            return self._convert_to_data(inputs).get_inputs(self.signature)
        allow_missing = self.encoding.fill is not None
        return self.signature.reshape_inputs(
            to_readonly_array(inputs, "inputs", allow_missing=allow_missing)
        )

    def compute_outputs(self, inputs: Data | ArrayLike) -> Array:
        """Return one row per sample: class probabilities, or values in the data's units."""
        return self.predict_raw(self.prepare_inputs(inputs))

    def predict_raw(self, rows: Array) -> Array:
        """Return the decoded outputs (n, outputs) for `rows` from `prepare_inputs`."""
        outputs = np.empty((len(rows), self.layers[-1]))
        with np.errstate(all="ignore"):
            for batch in iter_batch_slices(len(rows), max(self.layers)):
                encoded_inputs = self.encoding.encode_inputs(rows[batch])
                outputs[batch] = self.encoding.decode_outputs(
                    rows[batch], self.network.forward(encoded_inputs)
                )
        if not np.isfinite(outputs).all():
            raise UserError(
                f"The output for sample {np.argwhere(~np.isfinite(outputs))[0, 0] + 1:,} is not "
                "finite: its inputs lie too far outside the training range.",
                "Use inputs within the range of the training data, or train the model again.",
            )
        return outputs

    def predict_proba(self, inputs: Data | ArrayLike) -> Array:
        """Return the class probabilities (n, classes), excluding the reject class."""
        self._warn_about_inputs(inputs)
        if not self.classes:
            raise UserError(
                f"predict_proba needs classes, but this {self.kind} model gives numbers.",
                "Use predict.",
            )
        return self.compute_outputs(inputs)

    def predict(self, inputs: Data | ArrayLike) -> Any:
        """Return class names, with None for the reject class, or an array for regression."""
        self._warn_about_inputs(inputs)
        outputs = self.compute_outputs(inputs)
        if self.classes:
            names = [*self.classes, None]
            return [names[index] for index in self.select_classes(outputs).tolist()]
        return outputs if self.target_names else outputs[:, 0]

    def format_unseen_warning(self, data: Data) -> str:
        """Return a warning that lists the categories in `data` not seen in training, or ""."""
        unseen_categories = data.find_unseen_categories(self.signature)
        descriptions = dict.fromkeys(
            f"{category!r} in {column_name}"
            for (_, column_name), category in unseen_categories.items()
        )
        if not descriptions:
            return ""
        return (
            f"The model has never seen {format_list([*descriptions])}, and takes that as missing."
        )

    def outside(self, inputs: Data | ArrayLike) -> list[list[str]]:
        """Return, for each table row, the names of the inputs far outside the training range."""
        rows = self.prepare_inputs(inputs)
        names_by_row: list[list[str]] = [[] for _ in range(len(rows))]
        if self.input_ranges is not None:
            low, high = self.input_ranges
            margin = _RANGE_MARGIN * high - _RANGE_MARGIN * low + 1e-9 * np.abs(high)
            is_numeric = np.array([not categories for categories in self.signature.categories])
            is_outside = ((rows < low - margin) | (rows > high + margin)) & is_numeric
            for row, column in np.argwhere(is_outside).tolist():
                names_by_row[row].append(self.input_names[column])
        return names_by_row

    def format_outside_warning(self, inputs: Data | ArrayLike) -> str:
        """Return a warning that lists the inputs far outside the training range, or ""."""
        if self.input_ranges is None:
            return ""
        names = [*dict.fromkeys(name for row in self.outside(inputs) for name in row)]
        if not names:
            return ""
        return (
            f"Far outside the training range: {format_list(names)}. There, the answer is a guess."
        )

    def _warn_about_inputs(self, inputs: Data | ArrayLike) -> None:
        """Warn about unseen categories and out-of-range values in `inputs`."""
        if any(self.signature.categories) and (
            message := self.format_unseen_warning(self._convert_to_data(inputs))
        ):
            warnings.warn(message, stacklevel=3)
        if message := self.format_outside_warning(inputs):
            warnings.warn(message, stacklevel=3)

    def _is_frame(self, inputs: object) -> bool:
        """Return whether `inputs` is a data frame, or a row of one, to match by column name."""
        return self.kind == "table" and as_named_frame(inputs, self.input_names) is not None

    def _convert_to_data(self, inputs: Data | ArrayLike) -> Data:
        """Return `inputs` as a data set, converting a data frame or an array to a Table."""
        if isinstance(inputs, Data):
            return inputs
        if self._is_frame(inputs):
            frame = as_named_frame(inputs, self.input_names)
            return Table(select_frame_columns(frame, self.input_names))
        return Table(
            self.signature.reshape_inputs(np.array(inputs, dtype=object)), None, self.input_names
        )

    def get_reject_probability(self, outputs: Array) -> Array:
        """Return the probability of the reject class for each row of `outputs`."""
        return np.maximum(0, 1 - outputs.sum(axis=1)) if self.can_reject else np.zeros(len(outputs))

    def select_top_classes(self, inputs: Data | ArrayLike, outputs: Array) -> Array:
        """Return the top class index for each row of `outputs`, the outputs for `inputs`.

        Among tied outputs it is the highest weighted sum, whereas `select_classes` takes the first.
        """

        def compute_sums(indices: Array) -> Array:
            encoded_inputs = self.encoding.encode_inputs(self.prepare_inputs(inputs)[indices])
            return self.network.forward(encoded_inputs, pre_activation=True)

        return select_top_units(outputs, compute_sums)

    def select_classes(self, outputs: Array) -> Array:
        """Return the predicted class index for each row of `outputs`; NO_LABEL if rejected."""
        threshold = outputs.max(axis=1) if self.reject_threshold is None else self.reject_threshold
        is_rejected = self.can_reject & (self.get_reject_probability(outputs) > threshold)
        return np.where(is_rejected, NO_LABEL, outputs.argmax(axis=1))

    def save(self, path: PathLike) -> None:
        """Write the model file to `path`. Only an existing model file may be overwritten."""
        # The only import from a higher layer: users expect a model to have a save method.
        from tui_nn.formats import model_json

        model_json.check_model_output(path)
        model_json.save_model(self, path)
