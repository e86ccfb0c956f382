"""Overlap between scored samples and the training set, which decides what counts as held out."""

from dataclasses import dataclass

import numpy as np

from tui_nn.data import Data
from tui_nn.data.arrays import Array
from tui_nn.model import Model
from tui_nn.text.strings import format_count


@dataclass(frozen=True, eq=False)
class Overlap:
    """Which of the scored samples the model was trained on."""

    in_training_set: Array | None  # Mask over the scored samples, or None if unknown

    @classmethod
    def from_model(cls, model: Model, data: Data, training_set: Data | None = None) -> Overlap:
        """Find the samples of `data` that `model` was trained on.

        A version 1 model file stores no sample digests, so it needs `training_set`.
        """
        digests = data.compute_sample_digests(model.signature)
        training_digests = model.training_digests
        if training_digests is None and data.fingerprint == model.fingerprint:
            training_digests = digests
        elif training_digests is None and training_set is not None:
            training_digests = training_set.compute_sample_digests(model.signature)
            if (
                training_set.fingerprint != model.fingerprint
                and not np.isin(digests, training_digests).any()
            ):
                return cls(None)  # The file has changed, so training samples may be missing.
        return cls(None if training_digests is None else np.isin(digests, training_digests))

    @property
    def overlap_count(self) -> int:
        return 0 if self.in_training_set is None else int(self.in_training_set.sum())

    @property
    def is_held_out(self) -> bool:
        return self.in_training_set is not None and not self.overlap_count

    @property
    def heading(self) -> str:
        if self.in_training_set is None:
            return "Score"
        if self.is_held_out:
            return "Held-out score"
        return (
            "Score on the training data"
            if self.in_training_set.all()
            else "Score, partly on training data"
        )

    @property
    def short_heading(self) -> str:
        return self.heading.replace("Score, p", "P").replace("the ", "")

    @property
    def title_suffix(self) -> str:
        """A suffix for figure titles, which may be read without the heading."""
        return self.heading.removeprefix("Score") if self.overlap_count else ""

    def format_note(self, row_noun: str) -> str:
        """Return a warning about the overlap, or "" if there is none. `row_noun` is singular."""
        if self.in_training_set is None:
            return (
                "This holds for new data only if the model was trained on none of these "
                f"{row_noun}s. "
                "Train it again, and it will know."
            )
        if self.in_training_set.all():
            return (
                "The model was trained on these, so this does not tell how it does on new data. "
                "That takes a second file, or cross-validation."
            )
        if self.overlap_count:
            return (
                f"Optimistic: it was trained on {self.overlap_count:,} of these "
                f"{format_count(len(self.in_training_set), row_noun)}."
            )
        return ""
