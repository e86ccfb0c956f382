"""Report blocks for a worked backpropagation step and for its grading."""

import math
from collections.abc import Iterator, Sequence

from tui_nn.errors import UserError
from tui_nn.explain import STAGES, Equation, Step, StepTracer
from tui_nn.explain.grading import Grade
from tui_nn.nn.activations import ACTIVATIONS
from tui_nn.report.blocks import Block, PreformattedBlock, TableBlock
from tui_nn.text.numbers import Cell, PreciseNumber, format_decimal
from tui_nn.text.strings import format_count, format_list

_MAX_SMALL_NETWORK_WEIGHTS = 60  # A larger network shows one unit per layer.
_MAX_UPDATES_PER_UNIT = 3  # In a larger network, unless the unit was requested by name
_MAX_LINE_WIDTH = 80
_MAX_ERROR_ROWS = 40  # Beyond this, consecutive steps are averaged into one row.
_MAX_LISTED_LINES = 30


def build_introduction(tracer: StepTracer) -> Iterator[Block]:
    config = tracer.config
    gradient_note = "" if tracer.gradient_deviation else ", exact gradient"
    if ACTIVATIONS[config.output_activation].is_threshold:
        gradient_note = ", Rosenblatt's rule"
    yield (
        f"{tracer.title}: the {config.name} recipe, learning rate {config.rate:g}{gradient_note}. "
        f"Here {tracer.sign_convention}."
    )
    if tracer.gradient_deviation:
        yield (
            f"Not the true gradient: {tracer.gradient_deviation} "
            "For the true one, add --exact-gradient."
        )
    yield from tracer.notes


def build_worked_step(
    step: Step, unit_names: Sequence[str] = (), show_all: bool = False
) -> Iterator[Block]:
    """Yield the equations of `step` for the units in `unit_names`.

    Without `unit_names`, a small network shows every unit, and a large one shows one unit per layer
    unless `show_all` is set.
    """
    is_large = (
        sum(layer.parameters_before.size for layer in step.layers) > _MAX_SMALL_NETWORK_WEIGHTS
        and not show_all
    )
    selected_units = (
        _parse_unit_names(step, unit_names) if unit_names else set(step.list_units("forward"))
    )
    is_sampled = is_large and not unit_names
    if is_sampled:
        selected_units = {
            (i, int(abs(layer.deltas).argmax())) for i, layer in enumerate(step.layers)
        }
    vectors = [("x", step.inputs), ("t", step.targets)]
    lines = [f"{symbol} = {', '.join(map(format_decimal, values))}" for symbol, values in vectors]
    yield PreformattedBlock(
        f"Step {step.number}, on a {'-'.join(map(str, step.sizes))} network", lines
    )
    if is_large:
        selection_note = (
            "For each layer, the unit with the largest δ is shown. " if is_sampled else ""
        )
        yield f"{selection_note}Terms that are 0 are omitted. explain --unit or --all shows others."
    for number, stage in enumerate(STAGES, 1):
        yield PreformattedBlock(
            f"{number}. {stage.capitalize()}",
            _format_stage_lines(step, stage, selected_units, is_large, is_sampled),
        )
    yield _build_unit_table(step, selected_units)
    error_before, error_after = format_decimal(step.error), format_decimal(step.error_after)
    yield f"The error E goes from {error_before} to {error_after}."


def _build_unit_table(step: Step, selected_units: set[tuple[int, int]]) -> TableBlock:
    rows: list[list[Cell]] = []
    for index, unit in sorted(selected_units):
        layer = step.layers[index]
        columns = layer.pre_activations, layer.outputs, layer.errors, layer.deltas
        rows.append(
            [step.get_unit_name(index, unit), *(PreciseNumber(column[unit]) for column in columns)]
        )
    return TableBlock(
        "step", "The units in this step", ["unit", "sum", "output", "error", "δ"], rows
    )


def build_error_table(errors: Sequence[float], show_all: bool = False) -> TableBlock:
    """Tabulate `errors`, the loss of each step on its own sample before the update."""
    steps_per_row = 1 if show_all else math.ceil(len(errors) / _MAX_ERROR_ROWS)
    rows: list[list[Cell]] = []
    for start in range(0, len(errors), steps_per_row):
        row_errors = errors[start : start + steps_per_row]
        steps = f"{start + 1} to {start + len(row_errors)}" if steps_per_row > 1 else start + 1
        rows.append([steps, PreciseNumber(sum(row_errors) / len(row_errors))])
    columns = ["steps", "mean E"] if steps_per_row > 1 else ["step", "E"]
    return TableBlock("steps", "The error before each update", columns, rows)


def build_grade_blocks(tracer: StepTracer, grade: Grade) -> Iterator[Block]:
    yield f"{tracer.title}. Here {tracer.sign_convention}."
    rows: list[list[Cell]] = [
        [
            line_grade.equation.name,
            str(line_grade.answer),
            format_decimal(line_grade.exact_value),
            line_grade.verdict,
        ]
        for line_grade in grade.line_grades
    ]
    yield TableBlock("marks", "Your answers", ["line", "yours", "exact", "mark"], rows)
    imprecise_names: dict[str, list[str]] = {}  # By hint
    for line_grade in grade.line_grades:
        if line_grade.verdict == "wrong":
            yield f"{line_grade.equation.name} is wrong. {line_grade.hint}"
            yield PreformattedBlock("With exact values", _wrap_equation(line_grade.equation))
        elif line_grade.verdict == "imprecise":
            imprecise_names.setdefault(line_grade.hint, []).append(line_grade.equation.name)
    for hint, names in imprecise_names.items():
        verb = "is" if len(names) == 1 else "are"
        yield f"{format_list(names, _MAX_LISTED_LINES)} {verb} imprecise. {hint}"
    if grade.unanswered:
        count = format_count(len(grade.unanswered), "line")
        yield f"{count} unanswered: {format_list(grade.unanswered, _MAX_LISTED_LINES)}."
    yield _format_grade_summary(grade)


def _format_grade_summary(grade: Grade) -> str:
    counts = grade.verdict_counts
    # Rounded down, so that only a complete calculation scores 100%.
    percent = 100 * grade.credited_count // grade.line_count
    score = (
        f"Score: {grade.credited_count:,} of {format_count(grade.line_count, 'line')} ({percent}%)."
    )
    if counts["right"] == grade.line_count:
        return f"No mistake in {format_count(grade.line_count, 'answer')}. {score}"
    sentences = [f"{format_count(counts['wrong'], 'mistake')}."] if counts["wrong"] else []
    labelled_counts = {
        "Off only because of an earlier answer": counts["follows"],
        "Too few digits to show the work": counts["imprecise"],
        "Unanswered": len(grade.unanswered),
    }
    sentences += [f"{label}: {count:,}." for label, count in labelled_counts.items() if count]
    return " ".join([*sentences, f"Right: {counts['right']:,}.", score])


def _format_stage_lines(
    step: Step, stage: str, selected_units: set[tuple[int, int]], fold_zeros: bool, is_sampled: bool
) -> Iterator[str]:
    units = [unit for unit in step.list_units(stage) if unit in selected_units or stage == "error"]
    for index, unit in enumerate(units):
        equations = step.get_equations(stage, *unit, fold_zeros)
        update_indices = [
            position for position, equation in enumerate(equations) if equation.name[0] in "wb"
        ]
        end_index = (
            update_indices[_MAX_UPDATES_PER_UNIT - 1] + 1
            if is_sampled and len(update_indices) > _MAX_UPDATES_PER_UNIT
            else None
        )
        if index and stage != "error":
            yield ""
        for equation in equations[:end_index]:
            yield from _wrap_equation(equation)
        if end_index:
            omitted_count = len(update_indices) - _MAX_UPDATES_PER_UNIT
            yield f"… and {omitted_count} more into {step.get_unit_name(*unit)}"


def _wrap_equation(equation: Equation) -> list[str]:
    if len(str(equation)) <= _MAX_LINE_WIDTH:
        return [str(equation)]
    continuation = f"   = {equation.substituted_formula} = {equation.result}"
    return [f"{equation.name} = {equation.formula}", continuation]


def _parse_unit_names(step: Step, names: Sequence[str]) -> set[tuple[int, int]]:
    """Return the (layer, unit) indices of `names`, each of which may be a comma-separated list."""
    units = {step.get_unit_name(*unit): unit for unit in step.list_units("forward")}
    requested_names = [name.strip().lower() for text in names for name in text.split(",")]
    if unknown_names := [name for name in requested_names if name not in units]:
        name_ranges = (
            f"{step.get_unit_name(index, 0)} to {step.get_unit_name(index, size - 1)}"
            for index, size in enumerate(step.sizes[1:])
        )
        raise UserError(
            f"There is no unit {unknown_names[0]!r}.", f"Choose from {', '.join(name_ranges)}."
        )
    return {units[name] for name in requested_names}
