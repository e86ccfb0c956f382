"""Maximum input sizes. They also apply to every file that is written."""

from tui_nn.errors import UserError

MAX_FILE_BYTES = 256 * 1024 * 1024
MAX_SAMPLES = 100_000
MAX_CLASSES = 256
MAX_SERIES_VALUES = 1_000_000
MAX_WEIGHTS = 1_000_000
MAX_GRID_SIDE = 32
MAX_EPOCHS = 1_000_000
MAX_HIDDEN_LAYERS = 32


def check_count(
    count: int, limit: int, plural_noun: str, hint: str = "Use a subset of the data."
) -> None:
    """Raise UserError if `count` exceeds `limit`. `plural_noun` names the counted items."""
    if count > limit:
        raise UserError(f"There are {count:,} {plural_noun}, and the limit is {limit:,}.", hint)


def check_grid(width: int, height: int) -> None:
    """Raise UserError unless `width` and `height` are from 1 to MAX_GRID_SIDE."""
    if not (1 <= width <= MAX_GRID_SIDE and 1 <= height <= MAX_GRID_SIDE):
        raise UserError(
            f"A grid of {width}×{height} is outside the limits, 1×1 to "
            f"{MAX_GRID_SIDE}×{MAX_GRID_SIDE}.",
            f"Use a width and a height from 1 to {MAX_GRID_SIDE}.",
        )
