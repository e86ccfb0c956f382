"""All outputs for each test sample or noisy copy: a table, and a picture beside each pattern's."""

from collections.abc import Iterator, Sequence

import numpy as np

from tui_nn.data import Data, Patterns
from tui_nn.data.arrays import Array
from tui_nn.data.noise import NOISE_PARTICIPLES, make_noisy_copies, resolve_noise_level
from tui_nn.evaluation.protocol import NamedData
from tui_nn.model import Model
from tui_nn.nn.recipe import make_recipe
from tui_nn.report.blocks import Block, OutputGallery, TableBlock
from tui_nn.report.request import ReportRequest
from tui_nn.text.numbers import Cell, RawOutput
from tui_nn.text.strings import format_count

_DEFAULT_COPY_COUNT = 3
_MAX_PICTURES_PER_SET = 78  # Three copies of an alphabet
_MAX_PICTURES = 3 * _MAX_PICTURES_PER_SET
_PICTURES_PER_FIGURE = 39


def make_noisy_sets(request: ReportRequest) -> list[NamedData]:
    """Return noisy copies of the data at each requested level, unless there is a test set."""
    data, options = request.data, request.noise_options
    if request.test_set or not options.noise or not isinstance(data, Patterns):
        return []
    seed = make_recipe(**request.training_options).seed
    participle = NOISE_PARTICIPLES[options.noise_type or "flip"]
    counts = sorted(
        {resolve_noise_level(level, data.width * data.height) for level in options.noise}
    )
    return [
        (
            f"{format_count(count, 'cell')} {participle}",
            make_noisy_copies(
                data, count, options.noise_type, options.copies or _DEFAULT_COPY_COUNT, seed
            ),
        )
        for count in counts
    ]


def build_listing(
    model: Model, request: ReportRequest, noisy_sets: Sequence[NamedData]
) -> Iterator[Block]:
    """Yield the outputs of `model` for the test sets of `request`, or else for `noisy_sets`."""
    named_sets = request.test_sets or noisy_sets
    if not named_sets or request.data.is_ordered:
        return
    if noisy_sets:
        copy_count = request.noise_options.copies or _DEFAULT_COPY_COUNT
        yield f"Noisy copies of the data's own samples: {copy_count:,} of each at each level."
    picture_limit = min(_MAX_PICTURES_PER_SET, max(1, _MAX_PICTURES // len(named_sets)))
    rows: list[list[Cell]] = []
    for number, (name, data) in enumerate(named_sets, 1):
        outputs = model.compute_outputs(data)
        descriptions: Sequence[Sequence[Cell]]
        if model.classes:
            names = [*model.classes, "(none)"]
            answers = [names[index] for index in model.select_classes(outputs).tolist()]
            top_classes = [
                names[index] for index in model.select_top_classes(data, outputs).tolist()
            ]
            descriptions = list(zip(data.labels, answers, top_classes, strict=True))
            yield from _build_galleries(
                f"test-outputs-{number}", name, model, data, outputs, answers, picture_limit
            )
        else:
            descriptions = data.get_targets(model.signature).tolist()
        pairs = zip(descriptions, outputs.tolist(), strict=True)
        rows += [
            [name, sample_number, *description, *map(RawOutput, values)]
            for sample_number, (description, values) in enumerate(pairs, 1)
        ]
    if model.classes:
        columns = ["label", "answer", "top class", *model.classes]
    else:
        columns = [f"{name} {side}" for side in ("ideal", "actual") for name in model.target_names]
    yield TableBlock(
        "test-outputs",
        "Every output for each test sample",
        ["set", "sample", *columns],
        rows,
        is_link_only=bool(model.grid),
    )


def _build_galleries(
    stem: str, title: str, model: Model, data: Data, outputs: Array, answers: list[str], limit: int
) -> Iterator[OutputGallery]:
    """Yield figures of at most `limit` evenly spaced samples, if `data` is patterns."""
    if not isinstance(data, Patterns):
        return
    shown_indices = np.linspace(0, len(data) - 1, min(len(data), limit)).round().astype(int)
    if len(shown_indices) < len(data):
        title += f" ({len(shown_indices)} of {len(data):,} shown)"
    labels = data.labels
    for number, start in enumerate(range(0, len(shown_indices), _PICTURES_PER_FIGURE), 1):
        indices = shown_indices[start : start + _PICTURES_PER_FIGURE]
        yield OutputGallery(
            f"{stem}-{number}",
            f"Outputs: {title}",
            data.cells[indices],
            (indices + 1).tolist(),
            [labels[index] for index in indices],
            [answers[index] for index in indices],
            class_names=model.classes,
            outputs=outputs[indices],
        )
