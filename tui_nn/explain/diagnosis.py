"""Search for the mistake that best explains a wrong answer."""

import math
from collections.abc import Iterator
from dataclasses import replace

from tui_nn.explain.formulas import Formula, Operand
from tui_nn.explain.interval_evaluator import IntervalEvaluator
from tui_nn.explain.rounding import UNROUNDED
from tui_nn.explain.step_sequence import StepSequence

# Limit on candidate lines × all lines. Each candidate re-evaluates the step, so raising it finds
# more distant mistakes but grades a large network more slowly.
_MAX_LINE_EVALUATIONS = 6000
_GAUSS_NEWTON_ITERATIONS = 3
_RELATIVE_DIFFERENCE_STEP = 1e-6  # For the finite-difference Jacobian

Mistake = tuple[str | None, dict[str, Formula]]  # The cause, and the mistaken formulas by line


def list_candidate_lines(evaluator: IntervalEvaluator, name: str) -> list[str]:
    """Return line `name`, followed by the unanswered lines that it depends on, nearest first."""
    candidates = [name]
    max_count = max(1, _MAX_LINE_EVALUATIONS // len(evaluator.equations))
    for line in candidates:
        for source in evaluator.equations[line].expression.sources:
            if source not in evaluator.answers and source not in candidates:
                candidates.append(source)
        if len(candidates) >= max_count:
            break
    return candidates[:max_count]


def find_likeliest_mistake(
    steps: StepSequence, evaluator: IntervalEvaluator, candidate_lines: list[str]
) -> Mistake:
    """Return the mistake that reproduces the answer to `candidate_lines[0]` and most other answers.

    The result is (None, {}) if no mistake reproduces that answer.
    """
    best_mistake: Mistake = None, {}
    min_mismatches = initial_mismatches = evaluator.count_mismatches()
    for cause, overrides in _generate_hypotheses(steps, evaluator, candidate_lines):
        hypothesis = evaluator.with_overrides(overrides)
        # A fitted value always reproduces one answer, so it must explain a second one.
        threshold = min_mismatches if cause else min(min_mismatches, initial_mismatches - 1)
        if not threshold or not hypothesis.matches_answer(candidate_lines[0]):
            continue
        if (mismatches := hypothesis.count_mismatches()) < threshold:
            best_mistake, min_mismatches = (cause, overrides), mismatches
            if not mismatches:
                break
    return best_mistake


def _generate_hypotheses(
    steps: StepSequence, evaluator: IntervalEvaluator, candidate_lines: list[str]
) -> Iterator[Mistake]:
    """Yield single-line mistakes, then those on all lines of a kind, then fitted values."""
    repeated_mistakes: dict[tuple[str, str], dict[str, Formula]] = {}
    for line in candidate_lines:
        equation = evaluator.equations[line]
        for cause, formula in steps.generate_mistakes(line):
            repeated_mistakes.setdefault((cause, equation.kind), {}).setdefault(line, formula)
            yield cause, {line: formula}
    for (cause, _), overrides in repeated_mistakes.items():
        if len(overrides) > 1:
            yield cause, overrides
    for line in candidate_lines[1:]:
        yield None, _fit_line_value(evaluator, line)


def _fit_line_value(evaluator: IntervalEvaluator, line: str) -> dict[str, Formula]:
    """Return the constant for the unanswered `line` that best fits the answers (Gauss-Newton)."""

    def make_override(value: float) -> dict[str, Formula]:
        return {line: Formula("{value}", {"value": Operand(line, value)})}

    def compute_residuals(value: float) -> list[float]:
        # Rounding would make the residuals discontinuous in `value`.
        hypothesis = replace(evaluator.with_overrides(make_override(value)), precision=UNROUNDED)
        return [
            (sum(hypothesis.evaluate_line(name)) / 2 - answer.value) / answer.resolution
            for name, answer in evaluator.answers.items()
        ]

    value = sum(evaluator.evaluate_line(line)) / 2
    for _ in range(_GAUSS_NEWTON_ITERATIONS):
        step_size = _RELATIVE_DIFFERENCE_STEP * (abs(value) or 1)
        residuals = compute_residuals(value)
        pairs = zip(residuals, compute_residuals(value + step_size), strict=True)
        jacobian = [(shifted - residual) / step_size for residual, shifted in pairs]
        squared_norm = math.sumprod(jacobian, jacobian)
        if not 0 < squared_norm < math.inf:
            break
        value -= math.sumprod(jacobian, residuals) / squared_norm
    return make_override(value)
