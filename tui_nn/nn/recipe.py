"""The settings of a training run. Fields declared with `declare_option` are user options."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import ulp
from typing import Any, Literal, Self

from tui_nn import limits
from tui_nn.errors import UserError
from tui_nn.nn.activations import ACTIVATIONS
from tui_nn.nn.optimizers import OPTIMIZERS
from tui_nn.options import (
    NOISE_TYPE_CHOICES,
    CellCount,
    CountOrPercentage,
    LayerSizes,
    Number,
    OneOf,
    Option,
    Switch,
    WeightRanges,
    collect_options,
    declare_option,
    drop_none_values,
    parse_options,
)

_HIDDEN_ACTIVATION_CHOICES = OneOf(
    *(name for name, activation in ACTIVATIONS.items() if activation.is_hidden_option),
    hidden_choices=ACTIVATIONS,
)
_OUTPUT_ACTIVATION_CHOICES = OneOf(
    "linear", "sigmoid", "tanh", "softmax", "step", hidden_choices=ACTIVATIONS
)
_SERIES_ONLY = ("series",)
_CONVERGENCE_OPTIONS = {"stop_at", "min_weight_change"}


@dataclass(frozen=True)
class Recipe:
    """Requested training settings. A field that is None gets a default based on the data."""

    name: str
    # The network
    hidden: tuple[int, ...] | None = declare_option(
        None, "Hidden units", "8, or 16,8 for two layers; 0 for none", LayerSizes()
    )
    activation: str | None = declare_option(
        None, "Activation", "of the hidden layers", _HIDDEN_ACTIVATION_CHOICES
    )
    output_activation: str | None = declare_option(
        None, "Output", "the last layer's activation", _OUTPUT_ACTIVATION_CHOICES, is_advanced=True
    )
    biases: str = declare_option(
        "all",
        "Biases",
        "the layers that have them",
        OneOf("all", "hidden", "none"),
        is_advanced=True,
    )
    # None selects Glorot initialization.
    start_range: tuple[float, float] | None = declare_option(
        None, "Start range", "start weights lie within ± this", WeightRanges(), is_advanced=True
    )
    default_start_range: tuple[float, float] | None = None  # Used if `start_range` is None
    dtype: str = "float64"
    # The update
    epochs: int | None = declare_option(
        None,
        "Epochs",
        "passes over the samples",
        Number(1, limits.MAX_EPOCHS, True),
        affects_step=False,
    )
    rate: float | None = declare_option(
        None, "Learning rate", "the size of each step", Number(ulp(0))
    )
    momentum: float = declare_option(
        0.0, "Momentum", "fraction of the last step to keep", Number(0, 0.999)
    )
    batch: int | None = declare_option(
        None,
        "Batch",
        "samples for each step (a minibatch)",
        Number(1, limits.MAX_SAMPLES, True),
        is_advanced=True,
    )
    stop_at: float | None = declare_option(
        None,
        "Stop at",
        "an error that is low enough",
        Number(),
        unset_label="never",
        affects_step=False,
    )
    min_weight_change: float | None = declare_option(
        None,
        "Min. change",
        "stop once no weight changes by more",
        Number(),
        unset_label="never",
        affects_step=False,
        is_advanced=True,
    )
    early_stopping: int | None = declare_option(
        None,
        "Early stopping",
        "epochs without a lower holdout error",
        Number(1, limits.MAX_EPOCHS, True),
        unset_label="never",
        affects_step=False,
        is_advanced=True,
    )
    extends_epochs: bool = False  # Whether training continues past `epochs` to meet a criterion
    cycle_epochs: int | None = None  # The schedule's period, if that is not `epochs`
    seed: int = declare_option(0, "Seed", "the same seed repeats a run", Number(0, 2**63 - 1, True))
    optimizer: str = declare_option(
        "sgd",
        "Optimizer",
        "the update rule",
        OneOf("sgd", "adam", hidden_choices=OPTIMIZERS),
        is_advanced=True,
    )
    schedule: Literal["constant", "one-cycle"] = "constant"  # Of the learning rate
    decay: float | None = declare_option(
        None, "Decay", "weights shrink by rate × this a step", Number(), is_advanced=True
    )
    shuffle: bool = declare_option(
        False,
        "Shuffle",
        "a new order of the samples in each epoch",
        Switch(),
        affects_step=False,
        is_advanced=True,
    )
    trains_biases: bool = True
    output_gain: float = 1.0  # Multiplies the output layer at the end (temperature scaling)
    scales_rate_by_inputs: bool = False  # Whether `rate` defaults to a stable delta-rule value
    # The gradient
    loss: str | None = None
    derivative_override: str | None = None  # Replaces every activation's derivative
    backward_signal: Literal["delta", "error"] = "delta"
    gradient_deviation: str = ""  # One line on how the rule differs from the exact gradient
    exact_gradient: bool = declare_option(
        False, "True gradient", "the true one, in classic and lab", Switch(), is_advanced=True
    )
    # The data
    scaling: str | None = declare_option(
        None,
        "Scaling",
        "of the inputs and targets",
        OneOf("standard", "unit", "bipolar", "none"),
        is_advanced=True,
    )
    keeps_binary_inputs: bool = True  # Whether the default scaling leaves binary inputs unchanged
    augment: bool = declare_option(
        False,
        "Augmentation",
        "train on randomly transformed copies",
        Switch(),
        kinds=("patterns",),
        is_advanced=True,
    )
    train_noise: int | str | None = declare_option(
        None,
        "Training noise",
        "cells to change in fresh noisy copies",
        CellCount(),
        kinds=("patterns",),
        unset_label="none",
        affects_step=False,
        is_advanced=True,
    )
    noise_type: str | None = declare_option(
        None,
        "Noise type",
        "how noise changes a cell",
        NOISE_TYPE_CHOICES,
        kinds=("patterns",),
        unset_label="flip",
        affects_step=False,
        is_advanced=True,
    )
    normalize: str | None = declare_option(
        None,
        "Normalize",
        "what to remove from each drawing",
        OneOf("none", "position", "position-and-size"),
        kinds=("patterns",),
        is_advanced=True,
    )
    normalizes_large_grids: bool = False  # Whether `normalize` has a default other than "none"
    autoregression: bool = False  # Whether a series network learns an autoregression's residuals
    smooths_outliers: bool = False  # Whether a series' outliers are replaced before use
    window: int | None = declare_option(
        None, "Window", "values that predict the next", Number(1, 1000, True), kinds=_SERIES_ONLY
    )
    holdout: int | str | None = declare_option(
        None,
        "Hold out",
        "kept back for scoring: a count, or 20%",
        CountOrPercentage(),
        affects_step=False,
    )
    series_holdout: int | str = "20%"  # Default `holdout` of a series; other data has none

    def with_defaults(self, **defaults: Any) -> Recipe:
        """Return a copy in which each field in `defaults` is set, if it is still None."""
        return replace(
            self, **{name: value for name, value in defaults.items() if getattr(self, name) is None}
        )

    def with_exact_gradient(self) -> Self:
        """Return a copy that uses the exact gradient instead of a historical approximation."""
        return replace(
            self,
            derivative_override=None,
            backward_signal="delta",
            gradient_deviation="",
            exact_gradient=True,
        )

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments with which `make_recipe` reproduces this recipe."""
        base = RECIPES.get(self.name, self)
        values = {name: getattr(self, name) for name in _OPTION_FIELDS}
        names = {name for name, value in values.items() if value != getattr(base, name)}
        # `extends_epochs` depends on which options are given, even with the base's own value.
        has_criterion = any(values[name] is not None for name in names & _CONVERGENCE_OPTIONS)
        if self.extends_epochs and not has_criterion:
            names.add("stop_at")
        elif has_criterion and not self.extends_epochs and self.epochs is not None:
            names.add("epochs")
        return {"recipe": self.name} | {name: values[name] for name in values if name in names}


_DESCRIPTIONS_BY_RECIPE = {
    Recipe(
        "default",
        dtype="float32",
        optimizer="adam",
        schedule="one-cycle",
        momentum=0.9,
        shuffle=True,
        keeps_binary_inputs=False,
        augment=True,
        normalizes_large_grids=True,
        autoregression=True,
        smooths_outliers=True,
    ): "The most accurate: Adam, with settings that suit the data.",
    Recipe(
        "textbook",
        hidden=(8,),
        activation="sigmoid",
        output_activation="sigmoid",
        default_start_range=(1.0, 1.0),
        loss="squared",
        rate=0.5,
        decay=0.0,
        batch=1,
    ): "As courses teach it: sigmoids, squared error, plain gradient descent.",
    Recipe(
        "classic",
        hidden=(8,),
        activation="sigmoid",
        output_activation="sigmoid",
        biases="hidden",
        start_range=(0.2, 2.0),
        loss="squared",
        derivative_override="tanh",
        gradient_deviation=(
            "classic uses 1 − y², the derivative of tanh, not the sigmoid's y(1 − y)."
        ),
        optimizer="previous-change",
        rate=0.8,
        momentum=0.5,
        decay=0.0,
        batch=1,
        epochs=1000,
        scaling="unit",
    ): "The original 5×5 recogniser, not the true gradient.",
    Recipe(
        "lab",
        hidden=(5,),
        activation="sigmoid10",
        output_activation="sigmoid10",
        biases="none",
        start_range=(0.1, 0.1),
        loss="squared",
        derivative_override="sigmoid10-without-10",
        backward_signal="error",
        gradient_deviation=(
            "lab drops the 10 from each derivative, and passes errors back without one."
        ),
        rate=0.01,
        decay=0.0,
        batch=1,
        epochs=3000,
        scaling="none",
        window=3,
        series_holdout=2,
    ): "The original series lab, not the true gradient.",
    Recipe(
        "perceptron",
        hidden=(),
        output_activation="step",
        start_range=(0.0, 0.0),
        loss="squared",
        rate=1.0,
        decay=0.0,
        batch=1,
        stop_at=0.0,
    ): "One layer of threshold units, with Rosenblatt's rule. It stops when it makes no mistake.",
    Recipe(
        "adaline",
        hidden=(),
        output_activation="linear",
        start_range=(0.0, 0.0),
        loss="squared",
        scales_rate_by_inputs=True,
        decay=0.0,
        batch=1,
    ): "One layer of linear units, with the delta rule of Widrow and Hoff (least mean squares).",
}
RECIPES = {recipe.name: recipe for recipe in _DESCRIPTIONS_BY_RECIPE}
RECIPE_DESCRIPTIONS = {
    recipe.name: description for recipe, description in _DESCRIPTIONS_BY_RECIPE.items()
}
_OPTION_FIELDS = collect_options(Recipe)
TRAINING_OPTIONS = {
    "recipe": Option(
        "recipe", "Recipe", "the settings that the other options change", OneOf(*RECIPES)
    ),
    **_OPTION_FIELDS,
}


def make_recipe(recipe: str | None = None, **options: Any) -> Recipe:
    """Return the recipe named `recipe`, with validated `options` applied.

    Each option is a value or its text form. An option that is None is ignored.
    """
    changes = parse_options({"recipe": recipe, **options}, TRAINING_OPTIONS)
    base = RECIPES[changes.pop("recipe", "default")]
    if changes.get("exact_gradient"):
        base = base.with_exact_gradient()
    _check_overrides(base, changes)
    new_recipe = replace(base, **_get_implied_settings(base, changes) | changes)
    rate, decay = new_recipe.rate, new_recipe.decay
    if rate and decay and rate * decay >= 1:
        raise UserError(
            f"With rate {rate:g}, decay {decay:g} would shrink each weight past zero in one step.",
            f"Set decay below {1 / rate:g}, or lower rate.",
        )
    return new_recipe


def check_noise_type_used(recipe: Recipe) -> None:
    """Raise UserError if `recipe` sets `noise_type` without `train_noise`."""
    if recipe.noise_type and recipe.train_noise is None:
        raise UserError(
            "--noise-type has no effect without --train-noise.",
            "Add --train-noise, or omit --noise-type.",
        )


def _check_overrides(base: Recipe, changes: Mapping[str, Any]) -> None:
    """Raise UserError if `changes` conflict with the learning rule of `base`."""
    for name in ("activation", "output_activation"):
        base_value = getattr(base, name)
        if base.derivative_override and changes.get(name, base_value) != base_value:
            raise UserError(
                f"The {base.name} rule's derivative only suits {name} {base_value}, "
                f"not {changes[name]}.",
                f"Turn exact_gradient on, or leave {name} unset.",
            )
    if base.hidden == () and changes.get("hidden"):
        layer_sizes = ",".join(map(str, changes["hidden"]))
        raise UserError(
            f"The {base.name} rule is for one layer, but hidden is {layer_sizes}.",
            "Set hidden to 0, or use the textbook recipe.",
        )


def _get_implied_settings(base: Recipe, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that `changes` imply. Explicit values in `changes` override them."""
    implied_settings: dict[str, Any] = {
        "extends_epochs": "epochs" not in changes and bool(changes.keys() & _CONVERGENCE_OPTIONS)
    }
    output_activation = changes.get("output_activation", base.output_activation)
    if output_activation == "softmax" and base.loss:
        implied_settings["loss"] = "cross-entropy"
    if (
        changes.get("scaling") == "bipolar"
        and output_activation == "sigmoid"
        and not base.derivative_override
    ):
        output_activation = implied_settings["output_activation"] = changes.get(
            "output_activation", "tanh"
        )
    if base.output_activation == "step" != output_activation:
        implied_settings["stop_at"] = None  # Only threshold units reach an error of exactly 0.
    if changes.get("optimizer") == "adam" != base.optimizer:
        implied_settings |= {"rate": 0.02, "momentum": 0.9}
    if output_activation in ("linear", "tanh", "softmax") and base.output_activation == "sigmoid":
        # These are four times as steep, and would oscillate or diverge at the sigmoid's rate.
        implied_settings.setdefault("rate", base.rate and base.rate / 10)
    return implied_settings


def check_options_applicable(options: Mapping[str, Any], kind: str) -> None:
    """Raise UserError if one of `options` would have no effect on data of this `kind`."""
    values = parse_options(options, TRAINING_OPTIONS)
    recipe = make_recipe(**options)
    if values.get("shuffle") is False and recipe.augment and kind == "patterns":
        raise UserError(
            "shuffle cannot be off while augment is on: augmented samples are always shuffled.",
            "Turn augment off too.",
        )
    if recipe.hidden == () and ("activation" in values or values.get("biases") == "hidden"):
        name = "activation" if "activation" in values else "biases"
        raise UserError(
            f"There is no hidden layer for {name} {values[name]} to apply to.",
            f"Leave {name} unset, or set hidden above 0.",
        )
    if values.get("exact_gradient") and recipe.output_activation == "step":
        raise UserError(
            "exact_gradient is on, but output_activation step has no gradient.",
            "Leave exact_gradient unset, or use another output_activation.",
        )
    for name in drop_none_values(options):
        option = TRAINING_OPTIONS[name]
        if not option.is_applicable(kind):
            raise UserError(
                f"The option {name} is for {' or '.join(option.kinds)} data, "
                f"but this is {kind} data.",
                f"Leave {name} unset.",
            )
