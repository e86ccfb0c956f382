"""The training and test sets of the recognition benchmark."""

import csv
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tui_nn
from tui_nn import Patterns

FIRST_SEED = 300  # The recipe was tuned on lower seeds.
LETTERS_UNLIKE_DIGITS = "AEFHKLMNPRUVWXY"


class Trial(NamedTuple):
    training_set: Patterns
    test_set: Patterns
    unknown_cells: np.ndarray | None = None  # Drawings of classes that are not trained


def read_rows(path: Path) -> list[list[str]]:
    with path.open() as file:
        return list(csv.reader(file))[1:]


def split_classes(data: Patterns, class_count: int, seed: int) -> tuple[Patterns, np.ndarray]:
    """Return the samples of `class_count` random classes, and the cells of the other samples."""
    classes = np.random.default_rng(seed).choice(data.classes, class_count, replace=False)
    return select_classes(data, classes)


def select_classes(data: Patterns, classes: np.ndarray) -> tuple[Patterns, np.ndarray]:
    is_selected = np.isin(data.labels, classes)
    labels = np.array(data.labels)[is_selected].tolist()
    return Patterns(data.cells[is_selected], labels), data.cells[~is_selected]


def split_samples(data: Patterns, per_class: int, seed: int) -> tuple[Patterns, Patterns]:
    """Return `per_class` random samples of each class, and the other samples."""
    rng = np.random.default_rng(seed)
    groups = (np.flatnonzero(data.class_indices == index) for index in range(len(data.classes)))
    indices = np.concatenate([rng.permutation(group)[:per_class] for group in groups])
    return data.take(indices), data.take(np.delete(np.arange(len(data)), indices))


def iter_symbol_trials(
    data_directory: Path, per_class: int, draw_count: int, alphabet: str | None = None
) -> Iterator[Trial]:
    """Yield `draw_count` draws of 10 characters from each alphabet, or from only `alphabet`."""
    rows_by_alphabet = defaultdict(list)
    for name, *row in read_rows(data_directory / "symbols" / "symbols5x5.csv"):
        rows_by_alphabet[name].append(row)
    for name, rows in rows_by_alphabet.items():
        table = np.array(rows)
        symbols = Patterns(table[:, 1:].astype(float).reshape(-1, 5, 5), table[:, 0].tolist())
        for seed in range(FIRST_SEED, FIRST_SEED + draw_count) if alphabet in (None, name) else ():
            selected, unknown_cells = split_classes(symbols, 10, seed)
            yield Trial(*split_samples(selected, per_class, seed), unknown_cells)


def iter_font_trials(data_directory: Path, is_trained: Callable[[str], bool]) -> Iterator[Trial]:
    """Yield each font, with the other fonts' bitmaps of its classes that it does not contain."""
    glyphs_by_font = defaultdict(list)
    unknown_bitmaps = set()
    for font, label, *cells in read_rows(data_directory / "digits" / "glyphs5x5.csv"):
        if is_trained(label):
            glyphs_by_font[font].append((label, tuple(cells)))
        elif label in LETTERS_UNLIKE_DIGITS:
            unknown_bitmaps.add(tuple(cells))
    unknown_cells = np.array(sorted(unknown_bitmaps), dtype=float).reshape(-1, 5, 5)
    all_glyphs = sorted({glyph for glyphs in glyphs_by_font.values() for glyph in glyphs})

    def make_patterns(glyphs: list) -> Patterns:
        labels, bitmaps = zip(*glyphs, strict=True)
        return Patterns(np.array(bitmaps, dtype=float).reshape(-1, 5, 5), labels)

    for glyphs in glyphs_by_font.values():
        labels, bitmaps = map(set, zip(*glyphs, strict=True))
        unseen = [glyph for glyph in all_glyphs if glyph[0] in labels and glyph[1] not in bitmaps]
        yield Trial(make_patterns(glyphs), make_patterns(unseen), unknown_cells)


def iter_flipped_trials(data_directory: Path) -> Iterator[Trial]:
    """Yield each digit font, with its own bitmaps with each cell flipped in turn."""
    for font, *_ in iter_font_trials(data_directory, str.isdigit):
        cells = np.abs(font.rows[:, None] - np.eye(25)).reshape(-1, 5, 5)
        yield Trial(font, Patterns(cells, np.repeat(font.labels, 25).tolist()))


def iter_optdigits_trials(
    data_directory: Path, per_class: int, draw_count: int, class_count: int = 10
) -> Iterator[Trial]:
    """Yield up to `per_class` samples of `class_count` digits, with the other writers' digits."""
    training_set, test_set = (
        tui_nn.load(data_directory / "digits" / f"optdigits.{suffix}") for suffix in ("tra", "tes")
    )
    for seed in range(FIRST_SEED, FIRST_SEED + draw_count):
        selected, _ = split_classes(training_set, class_count, seed)
        known_set, unknown_cells = select_classes(test_set, np.array(selected.classes))
        yield Trial(split_samples(selected, per_class, seed)[0], known_set, unknown_cells)


def iter_noisy_letter_trials(data_directory: Path, draw_count: int) -> Iterator[Trial]:
    """Yield one font of 7×9 letters with three noisy fonts, `draw_count` times."""
    clean, noisy = (
        tui_nn.load(data_directory / "patterns" / f"caracteres-{name}.csv", grid="7x9")
        for name in ("limpo", "ruido")
    )
    yield from [Trial(clean.take(range(7)), noisy)] * draw_count


def iter_starter_trials(draw_count: int) -> Iterator[Trial]:
    """Yield the three starter shapes, with random noise as the unknown drawings."""
    shapes = tui_nn.load(Path(__file__).parent.parent / "samples" / "shapes.pkl")
    noise_cells = np.random.default_rng(FIRST_SEED).integers(2, size=(1000, 5, 5))
    yield from [Trial(shapes, shapes, noise_cells)] * draw_count


def iter_image_trials(data_directory: Path) -> Iterator[Trial]:
    """Yield the first image of each alphabet's first 20 characters, with their other 19 images."""
    with tempfile.TemporaryDirectory() as root:
        with zipfile.ZipFile(data_directory / "symbols" / "omniglot-images.zip") as archive:
            archive.extractall(root)
        for alphabet in sorted(Path(root).glob("*/*")):
            for character in sorted(alphabet.glob("character*"))[:20]:
                for index, path in enumerate(sorted(character.glob("*.png"))):
                    class_directory = alphabet / ("test" if index else "train") / character.name
                    class_directory.mkdir(parents=True, exist_ok=True)
                    path.move_into(class_directory)
            yield Trial(tui_nn.load(alphabet / "train"), tui_nn.load(alphabet / "test"))
