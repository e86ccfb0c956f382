"""Dialogs that set the level, the type and the number of copies of noise."""

from functools import partial

from tui_nn.data import Patterns
from tui_nn.data.noise import NOISE_OPTIONS, NoiseOptions, resolve_noise_level
from tui_nn.errors import UserError
from tui_nn.ui.dialogs.dialog import Choice, PickerDialog, PromptDialog, filter_choices

_TYPE_DESCRIPTIONS = {"flip": "invert any cell", "erase": "remove ink", "add": "add ink"}


async def prompt_noise_options(
    patterns: Patterns, current: NoiseOptions, *, is_single_level: bool = False
) -> NoiseOptions | None:
    """Prompt for each noise option, starting from `current`. Return None if the user cancels."""

    def parse_levels(text: str) -> NoiseOptions:
        options = NoiseOptions.parse(noise=",".join(text.replace(",", " ").split()) or None)
        for level in options.noise or ():
            resolve_noise_level(level, patterns.width * patterns.height)
        if is_single_level and len(options.noise or ()) != 1:
            raise UserError("A file has one noise level.", "Type one, such as 2 or 10%.")
        return options

    message = "Cells to change in each copy, like " + (
        "2 or 10%:" if is_single_level else "2,4,6 or 10%,20%. Empty is the whole range."
    )
    current_levels = (current.noise or ())[: 1 if is_single_level else None]
    text = NOISE_OPTIONS["noise"].value_type.format_value(current_levels)
    levels = await PromptDialog("Noise level", message, parse_levels, text).wait_for_result()
    if levels is None:
        return None
    choices = [Choice(name, description, name) for name, description in _TYPE_DESCRIPTIONS.items()]
    choices.sort(key=lambda choice: choice.value != current.noise_type)
    picker = PickerDialog("Noise type", partial(filter_choices, choices))
    if (noise_type := await picker.wait_for_result()) is None:
        return None

    def parse_copies(text: str) -> NoiseOptions:
        return NoiseOptions.parse(
            noise=levels.noise,
            noise_type=None if noise_type == "flip" else noise_type,
            copies=text or None,
        )

    message = f"Noisy copies of each sample. Empty is {'1' if is_single_level else 'automatic'}."
    text = str(current.copies or "")
    return await PromptDialog("Copies", message, parse_copies, text).wait_for_result()
