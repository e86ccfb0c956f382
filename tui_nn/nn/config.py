"""The settings of one training run, after every default has been chosen."""

from dataclasses import dataclass, field

from tui_nn.nn.recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class TrainingConfig(Recipe):
    """A recipe in which no setting is left to be chosen from the data.

    Where an inherited field is None, that is its value: no `stop_at` target, no `holdout`, no
    `window`, and Glorot initialization for `start_range`.
    """

    hidden: tuple[int, ...] = field()
    activation: str = field()
    output_activation: str = field()
    loss: str = field()
    epochs: int = field()
    rate: float = field()
    batch: int = field()
    decay: float = field()


def resolve_config(recipe: Recipe) -> TrainingConfig:
    """Return `recipe` as a TrainingConfig. Raise ValueError if a required setting is None."""
    settings = vars(recipe)
    if unset_names := [name for name in TrainingConfig.__annotations__ if settings[name] is None]:
        raise ValueError(f"Recipe {recipe.name!r} has no value for {', '.join(unset_names)}.")
    return TrainingConfig(**settings)
