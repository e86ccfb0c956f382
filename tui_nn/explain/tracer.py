"""Step-by-step training of a copy of a network, with a record of each step."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, cycle
from typing import Any, Self

import numpy as np

from tui_nn.data import Data
from tui_nn.data.arrays import Array, make_readonly
from tui_nn.errors import UserError
from tui_nn.explain.equations import STAGES, Equation, build_unit_equations
from tui_nn.explain.record import StepRecord, make_overflow_error, record_step
from tui_nn.formats.step_toml import SIGNS, StepSetup, read_step_file
from tui_nn.model import Model
from tui_nn.model.preprocessing import NORMALIZATION_DESCRIPTIONS
from tui_nn.nn.backpropagation import Trainer
from tui_nn.nn.config import TrainingConfig
from tui_nn.nn.network import Network
from tui_nn.nn.recipe import Recipe
from tui_nn.storage import PathLike
from tui_nn.text.numbers import format_number
from tui_nn.text.strings import format_count, format_list
from tui_nn.training.fit import create_trainer, prepare_task
from tui_nn.training.plan import encode_one_hot
from tui_nn.training.splitting import select_holdout_indices


class Step(StepRecord):
    def list_units(self, stage: str) -> list[tuple[int, int]]:
        """Return the (layer, unit) indices that `stage` computes, in calculation order."""
        output_layer = len(self.layers) - 1
        layers = {"forward": range(output_layer + 1), "error": [output_layer]}.get(
            stage, range(output_layer, -1, -1)
        )
        return [(layer, unit) for layer in layers for unit in range(self.sizes[layer + 1])]

    def get_equations(
        self, stage: str, layer: int, unit: int, fold_zeros: bool = False
    ) -> list[Equation]:
        """Return one unit's equations in `stage`.

        `fold_zeros` omits terms whose input is 0, and updates whose gradient and momentum are 0.
        """
        return build_unit_equations(self, stage, layer, unit, fold_zeros)

    def get_all_equations(self) -> dict[str, Equation]:
        """Return every equation by name, in the order of the calculation."""
        return {
            equation.name: equation
            for stage in STAGES
            for layer, unit in self.list_units(stage)
            for equation in self.get_equations(stage, layer, unit)
        }


@dataclass(frozen=True, eq=False)
class EncodedSample:
    title: str
    inputs: Array  # Shape (1, inputs)
    targets: Array
    generate_notes: Callable[[], Iterator[str]] = lambda: iter(())


class StepTracer:
    def __init__(
        self,
        network: Network,
        config: TrainingConfig,
        samples: Iterator[EncodedSample],
        exact: bool = False,
        sign: str = SIGNS[0],
        exercise_step_count: int = 1,
    ) -> None:
        """Copy `network`, to be trained on one item of the infinite iterator `samples` per step.

        `exact` replaces the learning rule of `config` with the true gradient. `sign` is one of
        `SIGNS`. `exercise_step_count` is the number of steps that a step file asks for.
        """
        self.has_gradient_deviation = bool(config.gradient_deviation)  # Regardless of `exact`
        self.config = config.with_exact_gradient() if exact else config
        self.gradient_deviation = self.config.gradient_deviation
        self.sign = sign
        self.step_count = 0
        self.exercise_step_count = exercise_step_count
        self._trainer = Trainer(network.copy(config.dtype), self.config)
        self._sample = next(samples)
        self._samples = chain([self._sample], samples)

    @property
    def title(self) -> str:
        """The title of the sample in the latest step."""
        return self._sample.title

    @property
    def notes(self) -> tuple[str, ...]:
        return *self._sample.generate_notes(), *_generate_optimizer_notes(self.config)

    @property
    def sign_convention(self) -> str:
        if self.sign == SIGNS[0]:
            return "e = output − target, so updates subtract"
        return "e = target − output, so updates add"

    @classmethod
    def from_step_file(cls, path: PathLike, exact: bool = False, **options: Any) -> Self:
        """Create a tracer from step file `path`. `options` override its settings and sign."""
        return cls.from_setup(read_step_file(path, **options), exact)

    @classmethod
    def from_setup(cls, setup: StepSetup, exact: bool = False) -> Self:
        sample_count = len(setup.inputs)
        samples = (
            EncodedSample(
                setup.title + f", sample {number} of {sample_count}" * (sample_count > 1),
                inputs[None],
                targets[None],
            )
            for number, (inputs, targets) in enumerate(
                zip(setup.inputs, setup.targets, strict=True), 1
            )
        )
        return cls(setup.network, setup.config, cycle(samples), exact, setup.sign, setup.step_count)

    @classmethod
    def from_data(
        cls,
        data: Data,
        recipe: Recipe,
        model: Model | None = None,
        sample: int = 0,
        exact: bool = False,
        sign: str = SIGNS[0],
    ) -> Self:
        """Create a tracer that starts at index `sample` of `data`.

        It uses the weights and config of `model` or, if that is None, the initial weights of
        `recipe`.
        """
        is_training_data = model is None or model.fingerprint == data.fingerprint
        if model is None:
            task = prepare_task(data, recipe)
            model, network = task.model, create_trainer(task)[0].network
            origin = f"the start weights of seed {recipe.seed}"
        else:
            network, origin = model.network, "the trained weights"
        samples = _generate_samples(model, data, sample, origin, is_training_data)
        return cls(network, model.config, samples, exact, sign)

    def trace_step(self) -> Step:
        """Train on the next sample, and return the record of that step."""
        inputs, targets = self._take_next_sample()
        layers, error, error_after = record_step(self._trainer, self.config, inputs, targets)
        self.step_count += 1
        if is_target_minus_output := self.sign != SIGNS[0]:
            layers = tuple(layer.negate_errors() for layer in layers)
        return Step(
            self.step_count,
            self.config,
            make_readonly(targets[0]),
            layers,
            error,
            error_after,
            is_target_minus_output,
        )

    def skip_steps(self, step_count: int) -> list[float]:
        """Train for `step_count` steps without recording them, and return the loss of each."""
        errors = []
        with np.errstate(all="ignore"):
            for _ in range(step_count):
                inputs, targets = self._take_next_sample()
                predictions = self._trainer.step(inputs, targets).predictions
                errors.append(
                    self._trainer.loss.compute_total(predictions.T.astype(np.float64), targets.T)
                )
                if not math.isfinite(errors[-1]):
                    raise make_overflow_error(self.config.rate)
                self.step_count += 1
        return errors

    def _take_next_sample(self) -> tuple[Array, Array]:
        self._sample = sample = next(self._samples)
        return sample.inputs.astype(self.config.dtype), sample.targets.astype(self.config.dtype)


def _generate_samples(
    model: Model, data: Data, first_index: int, origin: str, is_training_data: bool
) -> Iterator[EncodedSample]:
    """Yield the sample at `first_index`, and then cycle through those that training would use.

    `origin` describes the weights, for the titles.
    """
    rows, noun = model.prepare_inputs(data), data.sample_noun
    if not 0 <= first_index < len(rows):
        raise UserError(
            f"There is no {noun} {first_index + 1}: the data has {format_count(len(rows), noun)}.",
            f"Choose a {noun} from 1 to {len(rows)}.",
        )
    labels = data.labels if model.classes else ()
    all_targets = np.empty(0) if model.classes else data.get_targets(model.signature)

    @lru_cache(1024)
    def get_sample(index: int) -> EncodedSample:
        name, raw_targets = f"{noun.capitalize()} {index + 1}", all_targets[index : index + 1]
        if model.classes:
            raw_targets = _encode_label(model, labels[index], name)
            name = f"{name} ({labels[index]})"
        raw_inputs = rows[index : index + 1].astype(np.float64)
        return _encode_sample(model, raw_inputs, raw_targets, name, origin)

    yield get_sample(first_index)
    if model.classes:
        is_trainable = np.array([label in model.classes for label in labels])
    else:
        is_trainable = np.isfinite(all_targets).all(axis=1)
    if is_training_data:
        is_trainable[select_holdout_indices(data, model.config)] = False
    indices = np.flatnonzero(is_trainable)
    rotated_indices = np.roll(indices, -int((indices <= first_index).sum())).tolist()
    for index in cycle(rotated_indices or [first_index]):
        yield get_sample(index)


def _encode_label(model: Model, label: str | None, sample_name: str) -> Array:
    """Return `label` one-hot encoded, with shape (1, classes)."""
    if label is None or label not in model.classes:
        reason = "no label" if label is None else f"the class {label}, which the model lacks"
        raise UserError(
            f"{sample_name} has {reason}, so it has no target.",
            f"Choose one whose class is among {format_list(model.classes)}.",
        )
    return encode_one_hot(np.array([model.classes.index(label)]), len(model.classes))


def _encode_sample(
    model: Model, raw_inputs: Array, raw_targets: Array, name: str, origin: str
) -> EncodedSample:
    with np.errstate(all="ignore"):
        inputs = model.encoding.encode_inputs(raw_inputs)
        targets = model.encoding.encode_targets(raw_inputs, raw_targets)
    for role, raw_values, encoded_values in (
        ("input", raw_inputs, inputs),
        ("target", raw_targets, targets),
    ):
        if not np.isfinite(encoded_values).all():
            formatted_values = format_list([f"{value:g}" for value in raw_values.ravel()], 9)
            cause = "missing" if np.isnan(raw_values).any() else "outside the model's domain"
            raise UserError(
                f"{name} has the {role}s {formatted_values}, of which at least one is {cause}.",
                f"Choose a sample whose {role}s are finite after scaling.",
            )
    generate_notes = partial(
        _generate_sample_notes, model, raw_inputs, raw_targets, inputs, targets
    )
    return EncodedSample(f"{name}, from {origin}", inputs, targets, generate_notes)


def _generate_sample_notes(
    model: Model, raw_inputs: Array, raw_targets: Array, inputs: Array, targets: Array
) -> Iterator[str]:
    encoding = model.encoding
    if model.grid:
        yield "The inputs are the cells, row by row from the top left."
    if normalization := NORMALIZATION_DESCRIPTIONS.get(encoding.normalization):
        yield f"The drawing is normalized first: {normalization}."
    if model.classes:
        names = [f"y{unit} is {name}" for unit, name in enumerate(model.classes, 1)]
        yield f"{format_list(names)}."
    if not np.array_equal(raw_inputs, inputs):
        transforms = {
            "normalized": bool(normalization),
            "as logarithms": encoding.log,
            "less the window's level": encoding.anchor is not None,
            "shifted and scaled": encoding.input_scale is not None,
        }
        descriptions = [description for description, is_applied in transforms.items() if is_applied]
        transformation = _format_transformation(raw_inputs, inputs)
        yield f"The inputs are fed {', '.join(descriptions) or 'scaled'}: {transformation}."
    if encoding.linear is not None:
        yield (
            "An autoregression beside the network gives part of the prediction. The target is its "
            f"residual, scaled: {_format_transformation(raw_targets, targets)}."
        )
    elif not np.array_equal(raw_targets, targets):
        yield f"The target is scaled: {_format_transformation(raw_targets, targets)}."
    if model.config.batch > 1:
        augmentation_note = ", augmented" if model.grid and model.config.augment else ""
        yield (
            "This step is on one sample. Training takes the same step on the mean gradient of "
            f"up to {model.config.batch} samples{augmentation_note}."
        )


def _generate_optimizer_notes(config: TrainingConfig) -> Iterator[str]:
    if config.optimizer == "adam":
        yield (
            "Adam keeps running means of each gradient (m) and of its square (v). Here they start "
            "at 0, n counts the steps, and the learning rate stays at its peak."
        )
    elif config.momentum:
        yield "Momentum has no effect until the second step."


def _format_transformation(raw_values: Array, encoded_values: Array) -> str:
    raw_text, encoded_text = (
        format_list([format_number(value) for value in row[0]])
        for row in (raw_values, encoded_values)
    )
    return f"{raw_text} → {encoded_text}"
