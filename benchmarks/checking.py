"""Accuracy of `check` on simulated answers: python benchmarks/checking.py [PROBLEM_COUNT] [SEED]

The simulated student shares no arithmetic with the package, and rounds at every line.
"""

import math
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal
from itertools import pairwise
from statistics import fmean
from typing import Any

from tui_nn.explain import StepTracer
from tui_nn.explain.answer_checking import DecimalAnswer, grade_lines
from tui_nn.explain.exercises import generate_exercise, get_stated_decimals
from tui_nn.explain.grading import Grade, grade_answers
from tui_nn.explain.step_sequence import StepSequence
from tui_nn.formats.step_toml import parse_step_setup

SHAPES = [(2, 1), (3, 2), (2, 2, 1), (2, 2, 2), (3, 2, 1), (2, 3, 1), (3, 4, 2), (2, 2, 2, 1)]
EXERCISE_KINDS: dict[str, dict[str, Any]] = {
    "default": {},
    "other layers": {},
    "momentum": {"momentum": 0.9},
    "adaline": {"recipe": "adaline"},
    "perceptron": {"recipe": "perceptron"},
}
SUBSETS = ("every line", "a random half", "outputs, deltas, weights", "new weights only")
MIN_VISIBLE_CHANGE = 3  # In units of an answer's last digit; smaller mistakes are not scored.
ACTIVATIONS = {
    "sigmoid": (lambda s: 1 / (1 + math.exp(-s)), lambda y: y * (1 - y)),
    "tanh": (math.tanh, lambda y: 1 - y * y),
    "relu": (lambda s: max(0.0, s), lambda y: float(y > 0)),
    "linear": (lambda s: s, lambda y: 1.0),
    "sign": (lambda s: 1.0 if s >= 0 else -1.0, lambda y: 1.0),
}
MISCOPIED = "miscopied"  # One wrong digit, for which there is no cause identifier

Mistake = tuple[str, str]  # Line name and cause


@dataclass
class Student:
    digits: int
    uses_decimal_places: bool  # Rather than significant digits
    rounding: str

    def round_value(self, value: float) -> Decimal:
        number = Decimal(f"{value:.12g}")
        decimal_places = self.digits - (
            0 if self.uses_decimal_places or not number else number.adjusted() + 1
        )
        return number.quantize(Decimal(1).scaleb(-decimal_places), self.rounding)

    def solve_step(
        self, exercise: dict[str, Any], mistake: Mistake | None = None
    ) -> tuple[dict[str, Decimal], list[Mistake]]:
        """Return the rounded result of each line, with `mistake` applied, and all possible
        mistakes.
        """
        answers: dict[str, Decimal] = {}
        possible_mistakes: list[Mistake] = []

        def record_line(name: str, correct_value: float, **mistaken_values: float | None) -> float:
            values_by_cause = {
                cause.replace("_", "-"): result
                for cause, result in mistaken_values.items()
                if result is not None
            }
            values_by_cause[MISCOPIED] = (
                correct_value + 0.3 * 10 ** Decimal(correct_value).adjusted()
            )
            possible_mistakes.extend((name, cause) for cause in values_by_cause)
            answers[name] = self.round_value(
                values_by_cause[mistake[1]] if mistake and mistake[0] == name else correct_value
            )
            return float(answers[name])

        weights, biases, rate = exercise["weights"], exercise["biases"], exercise["rate"]
        output_layer, loss_scale = len(weights) - 1, 0.5 if exercise["half"] else 1
        direction = 1 if exercise["sign"] == "target-minus-output" else -1
        activation_names = [exercise["activation"]] * output_layer + [exercise["output"]]
        names = [[f"x{i + 1}" for i in range(len(exercise["inputs"]))]] + [
            [
                ("y" if layer == output_layer else f"h{layer + 1}." if output_layer > 1 else "h")
                + str(unit_index + 1)
                for unit_index in range(len(rows))
            ]
            for layer, rows in enumerate(weights)
        ]
        value = dict(zip(names[0], exercise["inputs"], strict=True))
        pre_activations, errors, deltas, new_weights = {}, {}, {}, {}
        for layer, rows in enumerate(weights):
            for unit, row, bias in zip(names[layer + 1], rows, biases[layer], strict=True):
                total = sum(
                    value[source] * weight for source, weight in zip(names[layer], row, strict=True)
                )
                name = ("z" if layer == output_layer else "s") + unit[1:]
                s = pre_activations[unit] = record_line(name, total + bias, bias_left_out=total)
                activate = ACTIVATIONS[activation_names[layer]][0]
                value[unit] = record_line(
                    unit, activate(s), sign=activate(-s), activation_left_out=s
                )
        for unit, target in zip(names[-1], exercise["targets"], strict=True):
            error = direction * (target - value[unit])
            errors[unit] = record_line(f"e_{unit}", error, sign=-error)
        squares = sum(error**2 for error in errors.values())
        record_line("E", loss_scale * squares, factor_of_two=(1.5 - loss_scale) * squares)
        for layer in range(output_layer, -1, -1):
            for unit_index, unit in enumerate(names[layer + 1]):
                if layer < output_layer:
                    outgoing = [
                        (next_unit, row[unit_index])
                        for next_unit, row in zip(names[layer + 2], weights[layer + 1], strict=True)
                    ]
                    errors[unit] = record_line(
                        f"e_{unit}",
                        sum(deltas[next_unit] * weight for next_unit, weight in outgoing),
                        updated_weight=sum(
                            deltas[next_unit] * new_weights[unit, next_unit]
                            for next_unit, _ in outgoing
                        ),
                        slope_left_out=sum(
                            errors[next_unit] * weight for next_unit, weight in outgoing
                        ),
                    )
                derivative, differentiate = 1.0, ACTIVATIONS[activation_names[layer]][1]
                if activation_names[layer] not in ("linear", "sign"):
                    other_derivative = ACTIVATIONS[
                        "tanh" if activation_names[layer] == "sigmoid" else "sigmoid"
                    ][1]
                    wrong_derivative = (
                        differentiate(pre_activations[unit])
                        if unit_index % 2
                        else other_derivative(value[unit])
                    )
                    derivative = record_line(
                        f"slope_{unit}", differentiate(value[unit]), wrong_slope=wrong_derivative
                    )
                scaled_error = errors[unit] * (2 * loss_scale if layer == output_layer else 1)
                delta = record_line(
                    f"delta_{unit}",
                    scaled_error * derivative,
                    slope_left_out=scaled_error,
                    sign=-scaled_error * derivative,
                )
                deltas[unit], signed_delta = delta, direction * delta
                for source, weight in [
                    *zip(names[layer], weights[layer][unit_index], strict=True),
                    ("", biases[layer][unit_index]),
                ]:
                    x = value.get(source, 1)
                    name = f"w_{source}_{unit}" if source else f"b_{unit}"
                    momentum_term = exercise.get("momentum_terms", {}).get(name, 0)
                    without_momentum = weight + rate * signed_delta * x
                    weight += momentum_term
                    new_weights[source, unit] = record_line(
                        name,
                        weight + rate * signed_delta * x,
                        momentum_left_out=without_momentum if momentum_term else None,
                        rate_left_out=weight + signed_delta * x,
                        sign=weight - rate * signed_delta * x,
                        wrong_input=weight + rate * signed_delta * value[unit] if source else None,
                    )
        return answers, possible_mistakes

    def solve_exercise(
        self, exercise: dict[str, Any], mistake: Mistake | None = None
    ) -> tuple[dict[str, Decimal], list[Mistake]]:
        """Return the same as `solve_step` for a generated exercise, which may have two steps."""
        output = "linear" if exercise.get("recipe") == "adaline" else "sigmoid"
        exercise = {"activation": "sigmoid", "output": output, "half": True, "sign": "", **exercise}
        if "steps" not in exercise:
            return self.solve_step(exercise, mistake)
        first: dict[str, Any]
        second: dict[str, Any]
        first, second = (
            exercise | {"inputs": inputs, "targets": targets}
            for inputs, targets in zip(exercise["inputs"], exercise["targets"], strict=True)
        )
        answers, mistakes = self.solve_step(first, mistake)
        # The update lines are ordered from the output layer, with each unit's bias last.
        names = iter([name for name in answers if name[0] in "wb"])
        second |= {"weights": [], "biases": [], "momentum_terms": {}}
        for rows, biases in zip(first["weights"][::-1], first["biases"][::-1], strict=True):
            new_rows = []
            for row, bias in zip(rows, biases, strict=True):
                start_values = {next(names): value for value in [*row, bias]}
                new_rows.append([float(answers[name]) for name in start_values])
                for name, value in start_values.items():
                    change = float(answers[name]) - value
                    second["momentum_terms"][name] = exercise["momentum"] * change
            second["weights"].insert(0, [row[:-1] for row in new_rows])
            second["biases"].insert(0, [row[-1] for row in new_rows])
        is_second = mistake and mistake[0].startswith("step2_")
        second_mistake = (mistake[0].removeprefix("step2_"), mistake[1]) if mistake else None
        second_answers, second_mistakes = self.solve_step(
            second, second_mistake if is_second else None
        )
        return (
            answers | {f"step2_{name}": value for name, value in second_answers.items()},
            mistakes + [(f"step2_{name}", cause) for name, cause in second_mistakes],
        )


def generate_problem(rng: random.Random) -> dict[str, Any]:
    shape, denominator = rng.choice(SHAPES), rng.choice((10, 100))

    def draw_values(count: int) -> list[float]:
        return [
            rng.choice((-1, 1)) * rng.randint(1, denominator) / denominator for _ in range(count)
        ]

    return {
        "rate": rng.choice((0.1, 0.25, 0.5, 0.9)),
        "inputs": draw_values(shape[0]),
        "targets": [rng.randint(0, 1) for _ in range(shape[-1])],
        "weights": [
            [draw_values(input_count) for _ in range(unit_count)]
            for input_count, unit_count in pairwise(shape)
        ],
        "biases": [draw_values(unit_count) for unit_count in shape[1:]],
        "activation": rng.choice(("sigmoid", "sigmoid", "tanh", "relu")),
        "output": rng.choice(("sigmoid", "sigmoid", "tanh", "linear")),
        "sign": rng.choice(("output-minus-target", "target-minus-output")),
        "half": rng.random() < 0.75,
    }


def select_answered_lines(names: list[str], subset: str, rng: random.Random) -> list[str]:
    if subset == "a random half":
        return rng.sample(names, len(names) // 2)
    prefixes = {"outputs, deltas, weights": "hydwb", "new weights only": "wb"}.get(subset)
    return [name for name in names if not prefixes or name[0] in prefixes]


def measure_grading(problem_count: int, seed: int = 0) -> dict[str, Counter[str]]:
    """Return outcome counts by line subset. Each problem is solved with and without a mistake."""
    rng = random.Random(seed)
    counts_by_subset = {subset: Counter[str]() for subset in SUBSETS}
    for subset, counts in counts_by_subset.items():
        for _ in range(problem_count):
            _run_trial(rng, subset, counts)
    return counts_by_subset


def _run_trial(rng: random.Random, subset: str, counts: Counter[str]) -> None:
    exercise = generate_problem(rng)
    step = StepTracer.from_setup(parse_step_setup(exercise)).trace_step()
    rounding = ROUND_DOWN if rng.random() < 0.2 else ROUND_HALF_UP
    student = Student(rng.randint(3, 6), rng.random() < 0.5, rounding)
    correct_answers, possible_mistakes = student.solve_step(exercise)
    names = select_answered_lines(list(correct_answers), subset, rng)

    def grade_subset(answers: dict[str, Decimal]) -> list[Any]:
        return grade_lines(
            step, {name: DecimalAnswer.parse(f"{answers[name]:f}") for name in names}
        )

    counts["correct"] += 1
    verdicts = [grade.verdict for grade in grade_subset(correct_answers)]
    counts["false positives"] += "wrong" in verdicts or "follows" in verdicts
    if student.uses_decimal_places:
        counts[f"lines at {student.digits} decimals"] += len(verdicts)
        counts[f"imprecise at {student.digits} decimals"] += verdicts.count("imprecise")
    cause = rng.choice(sorted({cause for _, cause in possible_mistakes}))
    mistake = rng.choice([candidate for candidate in possible_mistakes if candidate[1] == cause])
    answers, _ = student.solve_step(exercise, mistake)
    changes = {
        name: abs(answers[name] - correct_answers[name]).scaleb(
            -max(int(solution[name].as_tuple().exponent) for solution in (answers, correct_answers))
        )
        for name in names
    }
    if max(changes.values()) < MIN_VISIBLE_CHANGE:
        return
    line_grades = grade_subset(answers)
    # Exactly one line must be wrong: the first visibly changed one, or an earlier changed one.
    first_visible_index = next(
        i for i, grade in enumerate(line_grades) if changes[grade.name] >= MIN_VISIBLE_CHANGE
    )
    accepted_lines = {
        grade.name for grade in line_grades[: first_visible_index + 1] if changes[grade.name]
    }
    accepted_lines = (
        {mistake[0]} if changes.get(mistake[0], 0) >= MIN_VISIBLE_CHANGE else accepted_lines
    )
    wrong_grades = [grade for grade in line_grades if grade.verdict == "wrong"]
    is_located = len(wrong_grades) == 1 and wrong_grades[0].name in accepted_lines
    kind = MISCOPIED if cause == MISCOPIED else "common"
    counts[kind] += 1
    counts[f"{kind} located"] += is_located
    counts[f"{kind} named"] += is_located and wrong_grades[0].cause == cause


def make_shortcut_answers(exercise: dict[str, Any]) -> dict[str, dict[str, str]]:
    """Return the answers to the exercise `keys` for each way of avoiding the calculation."""
    student = Student(10, True, ROUND_HALF_UP)
    exact, _ = student.solve_exercise(exercise)
    unchanged, _ = student.solve_exercise(exercise | {"rate": 0})
    start_weights = {
        name: float(value)
        for name, value in unchanged.items()
        if name.removeprefix("step2_")[0] in "wb"
    }
    answers = {}
    for suffix, spec in (("", "g"), (", to 4 decimals", ".4f")):
        copied = {name: format(value, spec) for name, value in start_weights.items()}
        zeros = dict.fromkeys(exact, format(0, spec))
        answers[f"start weights{suffix}"] = copied
        answers[f"start weights and 0{suffix}"] = zeros | copied
        answers[f"0 throughout{suffix}"] = zeros
        answers[f"0.5 throughout{suffix}"] = dict.fromkeys(exact, format(0.5, spec))
    for label, spec in (("one decimal", ".1f"), ("one significant digit", ".1g")):
        answers[label] = {name: format(float(value), spec) for name, value in exact.items()}
    return answers


def measure_exercises(kind: str, exercise_count: int, seed: int = 0) -> dict[str, float]:
    """Return the mean of each measurement over `exercise_count` generated exercises of `kind`."""
    rng = random.Random(seed)
    results: defaultdict[str, list[float]] = defaultdict(list)
    for _ in range(exercise_count):
        layers = rng.choice(SHAPES) if kind == "other layers" else None
        exercise = generate_exercise(layers, rng.randrange(10**6), **EXERCISE_KINDS[kind])
        for label, value in _measure_exercise(exercise, rng):
            results[label].append(value)
    return {label: fmean(values) for label, values in results.items()}


def _measure_exercise(exercise: dict[str, Any], rng: random.Random) -> Iterator[tuple[str, float]]:
    steps = StepSequence.from_setup(parse_step_setup(exercise))

    def grade_solution(solution: dict[str, Decimal]) -> Grade:
        return grade_answers(steps, {name: f"{value:f}" for name, value in solution.items()})

    for label, answers in make_shortcut_answers(exercise).items():
        yield f"shortcut: {label}", grade_answers(steps, answers).score
    for decimals in range(3, 7):
        solution, _ = Student(decimals, True, ROUND_HALF_UP).solve_exercise(exercise)
        yield "honest sheets marked wrong", grade_solution(solution).verdict_counts["wrong"] > 0
    stated_decimals = get_stated_decimals([*steps.equations.values()])
    yield "states 3 or 4 decimals", stated_decimals <= 4
    student = Student(stated_decimals, True, ROUND_HALF_UP)
    solution, mistakes = student.solve_exercise(exercise)
    yield "full score at the stated decimals", grade_solution(solution).score == 1
    mistake = rng.choice(mistakes)
    mistaken_solution, _ = student.solve_exercise(exercise, mistake)
    change = abs(mistaken_solution[mistake[0]] - solution[mistake[0]]).scaleb(stated_decimals)
    if change >= MIN_VISIBLE_CHANGE:
        grade = grade_solution(mistaken_solution)
        yield "one mistake costs one line", grade.line_count - grade.credited_count == 1


def main(problem_count: int = 2000, seed: int = 0) -> None:
    counts_by_subset = measure_grading(problem_count, seed)
    print(
        "| Answered | False positives | Common mistakes | Located | Named | Miscopied | Located |"
    )
    print("|---" * 7 + "|")
    total = sum(counts_by_subset.values(), Counter[str]())
    for subset, counts in (counts_by_subset | {"all": total}).items():
        print(
            f"| {subset} | {counts['false positives']} of {counts['correct']} | {counts['common']} "
            f"| {counts['common located'] / counts['common']:.1%} "
            f"| {counts['common named'] / counts['common']:.1%} "
            f"| {counts[MISCOPIED]} | {counts['miscopied located'] / counts[MISCOPIED]:.1%} |"
        )
    print("\n| Decimals of correct answers | Lines imprecise |\n|---|---|")
    for decimals in range(3, 7):
        line_count = total[f"lines at {decimals} decimals"]
        print(f"| {decimals} | {total[f'imprecise at {decimals} decimals'] / line_count:.1%} |")
    results = [
        measure_exercises(kind, max(1, problem_count // 10), seed) for kind in EXERCISE_KINDS
    ]
    print(f"\n| Generated exercises | {' | '.join(EXERCISE_KINDS)} |")
    print("|---" * (len(results) + 1) + "|")
    for label in results[0]:
        cells = (f"{result.get(label, math.nan):.1%}" for result in results)
        print(f"| {label} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
