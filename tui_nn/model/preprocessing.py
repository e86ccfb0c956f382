"""Descriptions of a model's normalization, for notes, reports and exported files."""

from tui_nn.data.normalization import Normalization

# Each completes the sentence "The drawing is ...".
NORMALIZATION_DESCRIPTIONS = {
    Normalization.POSITION: "centred and blurred",
    Normalization.POSITION_AND_SIZE: "centred, resized and blurred",
}
