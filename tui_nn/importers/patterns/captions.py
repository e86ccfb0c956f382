"""Labels of text bitmaps, parsed from the caption lines between them."""

import re

from tui_nn.errors import UserError
from tui_nn.formats import header_syntax
from tui_nn.formats.load_result import format_skipped_lines
from tui_nn.formats.read_options import ReadOptions, make_ambiguity_error
from tui_nn.importers.candidates import MIN_SCORE_MARGIN
from tui_nn.importers.patterns.text_art.row_format import RowFormat, parse_numbers
from tui_nn.importers.patterns.text_art.segmentation import SIZE_DECLARATION, TextBitmap

_PREPOSITIONS = {"first": "before", "last": "after"}
_LABEL_DECORATION = re.compile(
    r"^(?!-\d)(//+|[#%;>*=-]+(?=[ \w]))?\s*"
    r"((pattern|sample|example|image|picture) *#?\d+( *: *| - )(?=\S))?"
    r"((label|class|digit|letter|char(acter)?|target)\s*[ :=]\s*(?=\S))?"
    r"|(?<=\S)([\s:,;]+|\s*=\s*[\[{(]*|\s+[#*=-]+|[#*=-]{2,})$",
    re.I,
)


def assign_labels(
    bitmaps: list[TextBitmap],
    trailing_lines: list[int],
    lines: list[str],
    row_format: RowFormat,
    options: ReadOptions,
) -> tuple[str, list[str]]:
    """Set the label of each of `bitmaps` from the line before it, or from the line after it.

    `trailing_lines` has the numbers of the text lines after the last bitmap. Returns a description
    of the label source, and warnings.
    """
    text_blocks = [bitmap.preceding_lines for bitmap in bitmaps] + [trailing_lines]
    heading_lines = [
        line_number
        for line_number in text_blocks[0]
        if not SIZE_DECLARATION.fullmatch(lines[line_number - 1])
    ]
    lines_by_side = {
        "first": [(text_block or [0])[-1] for text_block in [heading_lines, *text_blocks[1:-1]]],
        "last": [(text_block or [0])[0] for text_block in text_blocks[1:]],
    }
    side = options.label
    if side not in (*lines_by_side, "none"):
        side = (
            _infer_caption_side(lines_by_side, bitmaps, lines)
            if any(text_blocks[1:-1]) or len(bitmaps) == 1
            else "none"
        )
    labels = _parse_labels(
        {
            line_number: lines[line_number - 1][:200]
            for line_number in lines_by_side.get(side, [])
            if line_number
        },
        row_format,
    )
    for bitmap, caption_line in zip(bitmaps, lines_by_side.get(side, []), strict=False):
        bitmap.label = labels.get(caption_line)
    skipped_lines = [
        line_number
        for text_block in text_blocks
        for line_number in text_block
        if line_number not in labels
    ]
    source = f"from the line {_PREPOSITIONS.get(side)} each picture"
    return source, format_skipped_lines(skipped_lines, "not a picture or its label")


def _infer_caption_side(
    lines_by_side: dict[str, list[int]], bitmaps: list[TextBitmap], lines: list[str]
) -> str:
    """Return "first" if captions precede their bitmaps, or "last" if they follow them.

    A line between two bitmaps fits either, so the ends of the file have the most weight.
    """

    def get_line_signature(line_number: int) -> str:
        return re.sub(r"\w", "a", re.sub(r"\w\w+", "aa", lines[line_number - 1].strip()[:200]))

    inner_signatures = {
        get_line_signature(line_number)
        for line_number in lines_by_side["first"][1:] + lines_by_side["last"][:-1]
        if line_number
    }
    scores, distances = {}, {}
    for side, outer_line in (
        ("first", lines_by_side["first"][0]),
        ("last", lines_by_side["last"][-1]),
    ):
        pairs = [
            (line_number, bitmap)
            for line_number, bitmap in zip(lines_by_side[side], bitmaps, strict=True)
            if line_number
        ]
        if not pairs:
            return "last" if side == "first" else "first"
        distances[side] = sum(
            max(bitmap.start_line - line_number - 1, line_number - bitmap.end_line)
            for line_number, bitmap in pairs
        ) / len(pairs)
        is_count = side == "first" and lines[outer_line - 1].strip() == str(len(bitmaps))
        scores[side] = (
            0
            if not outer_line or is_count
            else 5
            if get_line_signature(outer_line) in inner_signatures
            else 2
        )
    proximity = min(max(distances["last"] - distances["first"], -1), 1)
    score_margin = scores["first"] - scores["last"] + 2.5 * proximity
    if abs(score_margin) < MIN_SCORE_MARGIN:
        choices = {
            side: f"{preposition} its picture" for side, preposition in _PREPOSITIONS.items()
        }
        raise make_ambiguity_error("A label may be before or after its picture.", "label", choices)
    return "first" if score_margin > 0 else "last"


def _parse_labels(captions: dict[int, str], row_format: RowFormat) -> dict[int, str]:
    """Return the label in each of `captions`, by line number."""
    codes = {caption: parse_numbers(caption) for caption in set(captions.values())}
    if all(code.count("1") == 1 and {*code} <= {"0", "1", "-1"} for code in codes.values()):
        return {
            line_number: str(codes[caption].index("1")) for line_number, caption in captions.items()
        }
    for line_number, caption in list(captions.items())[:5]:
        if len(row_format.parse_row(re.sub(r"^\s*[^\s,;]*", "", caption))) == row_format.width > 2:
            raise UserError(
                f"Line {line_number} holds both a label and a row of a picture.",
                "Put each label on a line of its own.",
            )
    labels = {caption: _strip_caption(header_syntax.normalize_text(caption)) for caption in codes}
    if len(captions) > 2 and len(labels) == 1 and not re.fullmatch(r"\w+", min(labels.values())):
        return {}  # The same comment or separator between all bitmaps, such as `# New slice` or `=`
    return {line_number: labels[caption] for line_number, caption in captions.items()}


def _strip_caption(caption: str) -> str:
    """Return `caption` without comment markers, prefixes such as `label:`, and brackets."""
    label = _LABEL_DECORATION.sub("", caption).strip()
    if len(label) > 2 and label[0] + label[-1] in ("[]", "()", "''", '""', "<>"):
        label = label[1:-1].strip()
    return label or caption
