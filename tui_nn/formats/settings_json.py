"""The JSON keys of training settings and encodings, which model files and `--json` share.

The keys are frozen. Each maps to a Python attribute, which may be renamed.
"""

from typing import Any

from tui_nn.nn.recipe import Recipe

SETTING_ATTRIBUTES = {
    "name": "name",
    "hidden": "hidden",
    "activation": "activation",
    "output_activation": "output_activation",
    "biases": "biases",
    "start_range": "start_range",
    "usual_start_range": "default_start_range",
    "dtype": "dtype",
    "epochs": "epochs",
    "rate": "rate",
    "momentum": "momentum",
    "batch": "batch",
    "stop_at": "stop_at",
    "min_weight_change": "min_weight_change",
    "early_stopping": "early_stopping",
    "extends_epochs": "extends_epochs",
    "cycle_epochs": "cycle_epochs",
    "seed": "seed",
    "optimizer": "optimizer",
    "schedule": "schedule",
    "decay": "decay",
    "shuffle": "shuffle",
    "output_gain": "output_gain",
    "trains_biases": "trains_biases",
    "rate_by_inputs": "scales_rate_by_inputs",
    "loss": "loss",
    "slope": "derivative_override",
    "passes_back": "backward_signal",
    "departure": "gradient_deviation",
    "exact_gradient": "exact_gradient",
    "scaling": "scaling",
    "keeps_logic": "keeps_binary_inputs",
    "augment": "augment",
    "train_noise": "train_noise",
    "noise_type": "noise_type",
    "normalize": "normalize",
    "normalizes_large_grids": "normalizes_large_grids",
    "autoregression": "autoregression",
    "smooths_outliers": "smooths_outliers",
    "window": "window",
    "holdout": "holdout",
    "series_holdout": "series_holdout",
}
# The keys are also the names of the arrays in the Python and C exports.
ENCODING_ARRAY_ATTRIBUTES = {
    "anchor": "anchor",
    "input_shift": "input_shift",
    "input_scale": "input_scale",
    "output_shift": "output_shift",
    "output_scale": "output_scale",
    "linear": "linear",
    "fill": "fill",
    "usual_step": "typical_step",
}


def serialize_settings(recipe: Recipe) -> dict[str, Any]:
    """Return every setting of `recipe` under its JSON key."""
    return {key: getattr(recipe, attribute) for key, attribute in SETTING_ATTRIBUTES.items()}


def parse_settings(settings: dict[str, Any]) -> Recipe:
    """Return the recipe that `settings` describes. Raise KeyError for an unknown key."""
    values: dict[str, Any] = {
        SETTING_ATTRIBUTES[key]: tuple(value) if isinstance(value, list) else value
        for key, value in settings.items()
    }
    return Recipe(**values)
