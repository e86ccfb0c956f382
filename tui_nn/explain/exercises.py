"""Random exercises whose numbers are short enough for a hand calculation."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tui_nn import limits
from tui_nn.errors import UserError
from tui_nn.explain.answer_checking import format_line_name
from tui_nn.explain.equations import Equation
from tui_nn.explain.precision import list_baselines
from tui_nn.explain.step_sequence import StepSequence
from tui_nn.explain.tracer import StepTracer
from tui_nn.formats.step_toml import parse_step_setup, serialize_step

DEFAULT_LAYERS = {"textbook": (2, 2, 1), "perceptron": (3, 1), "adaline": (3, 1)}  # By recipe
_LEARNING_RATES = {
    "textbook": (0.6, 0.7, 0.8, 0.9),
    "perceptron": (0.1, 0.2, 0.3, 0.4),
    "adaline": (0.1, 0.2, 0.3, 0.4),
}
_MAX_WEIGHT_COUNT = 200
# In tenths. 0 and 1 would hide a mistake in a product, and small factors make small updates.
_WEIGHT_TENTHS = np.arange(2, 10)
_INPUT_TENTHS = np.arange(3, 10)
_MIN_DECIMALS, _MAX_DECIMALS = 3, 15
_MIN_BASELINE_DISTANCE = 2  # In units of the last decimal, to exceed the rounding errors
_MAX_CANDIDATE_WEIGHTS = 600  # Summed over the candidates for one exercise, to bound the time
_MAX_SEEDS_PER_EXERCISE = 10

Exercise = dict[str, Any]  # The keys of a step file


def generate_exercises(
    count: int,
    layers: Sequence[int] | None = None,
    seed: int = 0,
    recipe: str = "textbook",
    momentum: float = 0,
) -> list[Exercise]:
    """Return `count` distinct exercises, from consecutive seeds that start at `seed`."""
    exercises: dict[str, Exercise] = {}
    for next_seed in range(seed, seed + count * _MAX_SEEDS_PER_EXERCISE):
        exercise = generate_exercise(layers, next_seed, recipe, momentum)
        exercises.setdefault(str(exercise | {"title": ""}), exercise)
        if len(exercises) == count:
            return list(exercises.values())
    raise UserError(
        f"count is {count}, but only {len(exercises)} distinct exercises were found.",
        "Use larger layers or a lower count.",
    )


def generate_exercise(
    layers: Sequence[int] | None = None,
    seed: int = 0,
    recipe: str = "textbook",
    momentum: float = 0,
) -> Exercise:
    """Return the contents of a random step file. `layers` lists the sizes from input to output.

    With `momentum`, it has two steps. Of several candidates, the result is the one that needs the
    fewest decimals and has the fewest one-digit results.
    """
    layers = layers or DEFAULT_LAYERS[recipe]
    _validate_options(layers, recipe, momentum)
    weight_count = sum(
        (input_count + 1) * unit_count for input_count, unit_count in pairwise(layers)
    )
    limits.check_count(
        weight_count, _MAX_WEIGHT_COUNT, "weights for working by hand", "Use smaller layers."
    )
    rng = np.random.default_rng(seed)
    # Few candidates with two steps need only the minimum, so searching for one would be slow.
    accepted_decimals = _MIN_DECIMALS + bool(momentum)
    candidates = []
    for _ in range(_MAX_CANDIDATE_WEIGHTS // weight_count):
        exercise = {"title": f"Exercise {seed}"} | _draw_exercise(rng, layers, recipe, momentum)
        equations = [*StepSequence.from_setup(parse_step_setup(exercise)).equations.values()]
        cost = get_stated_decimals(equations), _count_one_digit_results(equations, recipe)
        if cost[0] <= accepted_decimals and not cost[1]:
            return exercise
        candidates.append((cost, exercise))
    return min(candidates, key=lambda candidate: candidate[0])[1]


def get_stated_decimals(equations: Sequence[Equation]) -> int:
    """Return the decimals at which every result in `equations` differs from its baselines."""
    distance = min(
        distance for equation in equations for distance in _generate_baseline_distances(equation)
    )
    decimals = math.ceil(math.log10(_MIN_BASELINE_DISTANCE / max(distance, 10.0**-_MAX_DECIMALS)))
    return min(max(decimals, _MIN_DECIMALS), _MAX_DECIMALS)


def serialize_exercise(exercise: Mapping[str, Any]) -> str:
    """Return `exercise` as TOML, with instructions and an empty answer for each line."""
    setup = parse_step_setup(exercise)
    equations = StepSequence.from_setup(setup).equations
    decimals = get_stated_decimals([*equations.values()])
    steps = "one step" if setup.step_count == 1 else f"{setup.step_count} steps"
    comments = [
        f"Work out {steps} by hand, write each answer after its =, and run tui-nn check",
        f"on this file. Here {StepTracer.from_setup(setup).sign_convention}.",
        f"Give at least {decimals} decimals on every line; that shows each weight's change.",
    ]
    if setup.config.output_activation == "sign":
        comments.append("The output y is 1 if its sum z is 0 or more, and otherwise -1.")
    if setup.step_count > 1:
        comments += [
            "The step2 lines take the second sample and your new weights. Each of their updates",
            "also adds momentum × (the weight after step 1 − the start weight).",
        ]
    lines = [
        *(f"# {comment}" for comment in comments),
        "[answers]",
        *(f"{format_line_name(name)} =" for name in equations),
    ]
    return "\n".join([serialize_step(exercise), *lines, ""])


def _validate_options(layers: Sequence[int], recipe: str, momentum: float) -> None:
    layers_text = ",".join(map(str, layers))
    if len(layers) < 2 or min(layers) < 1:
        raise UserError(
            f"An exercise needs inputs and outputs, but layers is {layers_text}.",
            "Give at least two sizes of 1 or more, such as 2,2,1.",
        )
    if recipe != "textbook" and len(layers) > 2:
        raise UserError(
            f"The {recipe} rule has no hidden layer, but layers is {layers_text}.",
            "Give two sizes, such as 3,1.",
        )
    if recipe == "perceptron" and momentum:
        raise UserError(
            f"The perceptron rule has no momentum, but momentum is {momentum:g}.",
            "Remove --momentum, or use the recipe textbook or adaline.",
        )


def _draw_exercise(
    rng: np.random.Generator, layers: Sequence[int], recipe: str, momentum: float
) -> Exercise:
    def draw_tenths(choices: np.ndarray, count: int) -> np.ndarray:
        return rng.choice(choices, count, replace=count > len(choices))

    def draw_weights(count: int) -> np.ndarray:
        weights: np.ndarray = draw_tenths(_WEIGHT_TENTHS, count) * rng.choice((-1, 1), count)
        return weights

    sample_count = 2 if momentum else 1
    inputs = np.array([draw_tenths(_INPUT_TENTHS, layers[0]) for _ in range(sample_count)])
    weights = [
        np.array([draw_weights(input_count) for _ in range(unit_count)])
        for input_count, unit_count in pairwise(layers)
    ]
    biases = [draw_weights(unit_count) for unit_count in layers[1:]]
    for row in weights[0]:
        while row @ inputs[0] % 10 == 0:  # A sum with one decimal could be guessed, or be 0.
            row[:] = draw_weights(layers[0])
    targets = rng.integers(0, 2, (sample_count, layers[-1]))
    exercise: Exercise = {"recipe": recipe, "rate": float(rng.choice(_LEARNING_RATES[recipe]))}
    if recipe == "perceptron":
        # Bipolar outputs, so that no result is 0 or 0.5. Every unit misclassifies the sample.
        exercise["output"] = "sign"
        targets = -np.sign(inputs @ weights[0].T + 10 * biases[0])
    if momentum:
        exercise |= {"momentum": momentum, "steps": sample_count}
    return exercise | {
        "inputs": ((inputs if momentum else inputs[0]) / 10).tolist(),
        "targets": (targets if momentum else targets[0]).tolist(),
        "weights": [(matrix / 10).tolist() for matrix in weights],
        "biases": [(vector / 10).tolist() for vector in biases],
    }


def _generate_baseline_distances(equation: Equation) -> Iterator[float]:
    """Yield the distances of the result from its baselines, and the size of its momentum term."""
    yield from (abs(equation.value - baseline) for baseline in list_baselines(equation))
    operands = equation.expression.operands
    if "start" in operands:
        yield abs(operands["momentum"].value * operands["last_change"].value)
        yield abs(equation.value - operands["start"].value)


def _count_one_digit_results(equations: Sequence[Equation], recipe: str) -> int:
    """Count the results with one decimal or one digit, except a perceptron's integer results."""
    return sum(
        any(math.isclose(equation.value, float(f"{equation.value:.1{kind}}")) for kind in "fg")
        for equation in equations
        if recipe != "perceptron" or equation.kind in ("sum", "update")
    )
