"""Evaluation of a step's equations with interval arithmetic, to allow for a student's rounding.

The student's answer narrows the interval of its line. An unanswered line is widened by the rounding
that the other answers show.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace

from tui_nn.explain.equations import Equation
from tui_nn.explain.formulas import Formula
from tui_nn.explain.rounding import DecimalAnswer, Interval, Precision


@dataclass
class IntervalEvaluator:
    """One hypothesis of how `answers` were calculated. Every mapping is keyed by equation name."""

    equations: Mapping[str, Equation]
    answers: Mapping[str, DecimalAnswer]
    precision: Precision
    _: KW_ONLY
    propagates_mistakes: (
        bool  # Whether later lines use a wrong answer in place of its line's result
    )
    ignored_names: Collection[str] = ()  # Answers that later lines treat as unanswered
    overrides: Mapping[str, Formula] = field(default_factory=dict)  # Mistaken formulas
    # The lines that have been computed from each line. All copies of an evaluator share it.
    _dependents: dict[str, set[str]] = field(default_factory=dict)
    _results: dict[str, Interval] = field(default_factory=dict, init=False)
    _operand_intervals: dict[str, Interval] = field(default_factory=dict, init=False)

    def with_overrides(self, overrides: Mapping[str, Formula]) -> IntervalEvaluator:
        """Return a copy that also uses `overrides`, with the cached results that do not change."""
        evaluator = replace(self, overrides={**self.overrides, **overrides})
        evaluator._results = dict(self._results)
        evaluator._operand_intervals = dict(self._operand_intervals)
        stale_names = list(overrides)
        for name in stale_names:
            evaluator._operand_intervals.pop(name, None)
            if evaluator._results.pop(name, None):
                stale_names += self._dependents.get(name, ())
        return evaluator

    def count_mismatches(self) -> int:
        return sum(not self.matches_answer(name) for name in self.answers)

    def matches_answer(self, name: str) -> bool:
        """Return whether the result of line `name` can be rounded to the student's answer."""
        (low, high), answer = self.evaluate_line(name), self.answers[name]
        answer_low, answer_high = answer.interval
        # The terms of a line, such as its products, may have been rounded too.
        is_exact = math.isclose(low, high) and math.isclose(low, round(low, answer.decimal_places))
        tolerance = 0 if is_exact else self._get_resolution(answer) / 2
        return low - tolerance <= answer_high and answer_low <= high + tolerance

    def evaluate_line(self, name: str) -> Interval:
        """Return the bounds on the result of line `name`, before the student rounds it."""
        if name not in self._results:
            equation = self.equations[name]
            formula = self.overrides.get(name, equation.expression)
            intervals = {
                key: self._get_operand_interval(operand.source)
                if operand.source
                else (operand.value, operand.value)
                for key, operand in formula.operands.items()
            }
            for source in formula.sources:
                self._dependents.setdefault(source, set()).add(name)
            low, high = _compute_bounds(formula, intervals)
            if not self.propagates_mistakes:  # A float32 step differs slightly from its formulas.
                low, high = min(equation.value, low), max(equation.value, high)
            self._results[name] = low, high
        return self._results[name]

    def _get_operand_interval(self, name: str) -> Interval:
        """Return the bounds on the value that later lines may have used for line `name`."""
        if name not in self._operand_intervals:
            self._operand_intervals[name] = self._compute_operand_interval(name)
        return self._operand_intervals[name]

    def _compute_operand_interval(self, name: str) -> Interval:
        result = self.evaluate_line(name)
        answer = None if name in self.ignored_names else self.answers.get(name)
        if answer and self.matches_answer(name):
            # The student continues with either the written or the unrounded value.
            low, high = answer.interval
            values = [answer.value, *(min(max(bound, low), high) for bound in result)]
            return min(values), max(values)
        if answer and self.propagates_mistakes:
            resolution = self._get_resolution(answer)
            return answer.value - resolution, answer.value + resolution
        return self.precision.widen_interval(result)

    def _get_resolution(self, answer: DecimalAnswer) -> float:
        return min(answer.resolution, max(self.precision.get_resolutions(answer.value)))


def _compute_bounds(formula: Formula, intervals: Mapping[str, Interval]) -> Interval:
    """Return the minimum and maximum of `formula` over the operand `intervals`.

    The intervals are as narrow as a rounding error, so the formula is monotonic in each operand.
    """
    midpoints = {key: (low + high) / 2 for key, (low, high) in intervals.items()}
    argmin, argmax = dict(midpoints), dict(midpoints)
    for key, (low, high) in intervals.items():
        if low < high:
            low_result = formula.evaluate(midpoints | {key: low})
            high_result = formula.evaluate(midpoints | {key: high})
            argmin[key], argmax[key] = (low, high) if low_result <= high_result else (high, low)
    results = [formula.evaluate(values) for values in (midpoints, argmin, argmax)]
    return min(results), max(results)
