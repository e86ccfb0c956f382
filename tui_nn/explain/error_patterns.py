"""Common mistakes, each as the formula that a student evaluates in place of the correct one."""

import re
from collections.abc import Callable, Iterator

from tui_nn.explain.equations import Equation, Unit
from tui_nn.explain.formulas import Formula, Operand
from tui_nn.explain.record import StepRecord
from tui_nn.nn.activations import ACTIVATIONS, DERIVATIVES

WEIGHT_UNCHANGED = "weight-unchanged"
CAUSES = {
    "bias-left-out": "The bias seems to be left out of the sum.",
    "term-left-out": "One product seems to be missing from the sum.",
    "wrong-weight": "A weight seems to be taken from another connection.",
    "wrong-input": "The weight seems to be paired with the wrong value: use its own input.",
    "activation-left-out": "The sum seems not to have gone through the activation.",
    "wrong-activation": "This looks like another activation than the exercise's.",
    "sign": "A sign seems to be reversed.",
    "factor-of-two": "A factor of 2 or ½ is wrong: check whether this exercise's E has the ½.",
    "square-left-out": "The errors seem not to be squared.",
    "slope-left-out": "An error seems to be used without its unit's derivative.",
    "wrong-slope": "The derivative seems to have the wrong formula or the wrong argument.",
    "updated-weight": "The error seems to be backpropagated through a new weight: use the old one.",
    "rate-left-out": "The change seems not to be multiplied by the learning rate.",
    "wrong-delta": "The δ seems to be that of another unit than the one this weight leads to.",
    "momentum-left-out": "The momentum term seems to be left out.",
    "frozen-bias": "This exercise does not train its biases.",
    WEIGHT_UNCHANGED: "The start weight is given as the new one.",
}
_MAX_ALTERNATIVES = 8  # Units tried per mistake; more would produce chance matches.
_ZERO, _ONE = Operand("0", 0), Operand("1", 1)

Mistakes = Iterator[tuple[str, Formula]]


def generate_mistakes(record: StepRecord, equation: Equation) -> Mistakes:
    """Yield (cause, mistaken formula) for each common mistake in `equation`, likeliest first."""
    if generator := _GENERATORS_BY_KIND.get(equation.kind):
        yield from generator(Unit(record, equation.layer, equation.unit), equation.expression)


def _generate_sum_mistakes(unit: Unit, correct: Formula) -> Mistakes:
    input_units = unit.list_layer_units(-1)
    if "b" in correct.operands:
        yield "bias-left-out", correct.with_operands(b=_ZERO)
        yield "sign", correct.with_template(correct.template.replace("+ {b}", "− {b}"))
    if unit.layer:
        yield (
            "wrong-input",
            correct.with_operands(
                **{f"x{other_unit.index}": other_unit.pre_activation for other_unit in input_units}
            ),
        )
    weights = unit.record.layers[unit.layer].weights_before
    alternatives = [*weights[:_MAX_ALTERNATIVES], weights[unit.index, ::-1]]
    if len(weights) == len(input_units):
        alternatives.insert(0, weights[:, unit.index])
    for row in alternatives:
        yield "wrong-weight", _replace_weights(correct, row.tolist())
    yield from _generate_term_mistakes(correct, len(input_units))


def _generate_output_mistakes(unit: Unit, correct: Formula) -> Mistakes:
    yield "sign", correct.with_template(correct.template.replace("{s}", "(−{s})"))
    yield "activation-left-out", correct.with_template("{s}")
    for activation in ACTIVATIONS.values():
        if activation.is_hidden_option:
            yield "wrong-activation", correct.with_template(activation.formula)


def _generate_sign_mistakes(unit: Unit, correct: Formula) -> Mistakes:
    yield "sign", correct.with_template(f"−({correct.template})")


def _generate_loss_mistakes(unit: Unit, correct: Formula) -> Mistakes:
    factor = "2" if correct.template.startswith("0.5") else "0.5"
    yield "factor-of-two", correct.with_template(f"{factor}×({correct.template})")
    yield from _generate_sign_mistakes(unit, correct)
    for replacement in (r"\1", r"√(\1²)"):
        yield (
            "square-left-out",
            correct.with_template(re.sub(r"({\w+})²", replacement, correct.template)),
        )


def _generate_backpropagated_error_mistakes(unit: Unit, correct: Formula) -> Mistakes:
    next_units, layer = unit.list_layer_units(1), unit.record.layers[unit.layer + 1]
    updated_weights = {
        f"w{other_unit.index}": Operand(
            "w",
            float(layer.parameters_after[other_unit.index, unit.index]),
            f"w({unit.name}→{other_unit.name})",
        )
        for other_unit in next_units
    }
    yield "updated-weight", correct.with_operands(**updated_weights)
    yield (
        "slope-left-out",
        correct.with_operands(
            **{f"x{other_unit.index}": other_unit.error for other_unit in next_units}
        ),
    )
    yield from _generate_sign_mistakes(unit, correct)
    alternatives = [*layer.weights_before.T[:_MAX_ALTERNATIVES]]
    if len(next_units) == len(layer.inputs):
        alternatives.insert(0, layer.weights_before[unit.index])
    for column in alternatives:
        yield "wrong-weight", _replace_weights(correct, column.tolist())
    yield from _generate_term_mistakes(correct, len(next_units))


def _generate_derivative_mistakes(unit: Unit, correct: Formula) -> Mistakes:
    yield "slope-left-out", correct.with_template("1")
    yield "wrong-slope", correct.with_operands(y=unit.pre_activation)
    for template in (DERIVATIVES["sigmoid"].formula, DERIVATIVES["tanh"].formula, "1 − {y}", "{y}"):
        yield "wrong-slope", correct.with_template(template)


def _generate_delta_mistakes(unit: Unit, correct: Formula) -> Mistakes:
    yield "slope-left-out", correct.with_operands(slope=_ONE)
    yield from _generate_sign_mistakes(unit, correct)
    if not correct.operands["slope"].source:  # The correct formula has no derivative.
        template = correct.template.replace("{slope}", DERIVATIVES["sigmoid"].formula)
        yield "wrong-slope", correct.with_template(template).with_operands(y=unit.output)
    if unit.layer == len(unit.record.layers) - 1:
        factor = "0.5" if correct.template.startswith("2") else "2"
        yield "factor-of-two", correct.with_template(f"{factor}×{correct.template}")


def _generate_update_mistakes(unit: Unit, correct: Formula) -> Mistakes:
    if "{rate}" not in correct.template:
        sign = "+" if unit.record.is_target_minus_output else "−"
        yield "frozen-bias", correct.with_template(f"{{w}} {sign} {{rate}}×{{δ}}")
        return
    yield "sign", correct.with_operands(rate=Operand("rate", -correct.operands["rate"].value))
    yield "rate-left-out", correct.with_operands(rate=_ONE)
    yield "slope-left-out", correct.with_operands(δ=unit.error)
    yield "momentum-left-out", correct.with_operands(momentum=_ZERO)
    if "x" in correct.operands:
        input_units = unit.list_layer_units(-1)[:_MAX_ALTERNATIVES]
        values = [*(other_unit.output for other_unit in input_units), unit.output, _ONE]
        if unit.layer:
            values += [
                other_unit.pre_activation
                for other_unit in input_units
                if other_unit.name == correct.operands["x"].symbol
            ]
            values += [
                other_unit.output
                for other_unit in input_units[0].list_layer_units(-1)[:_MAX_ALTERNATIVES]
            ]
        for value in values:
            yield "wrong-input", correct.with_operands(x=value)
    for other_unit in unit.list_layer_units()[:_MAX_ALTERNATIVES]:
        yield "wrong-delta", correct.with_operands(δ=other_unit.delta)


def _generate_term_mistakes(correct: Formula, term_count: int) -> Mistakes:
    for key in (f"w{i}" for i in range(term_count if term_count <= _MAX_ALTERNATIVES else 0)):
        yield "sign", correct.with_operands(**{key: Operand("w", -correct.operands[key].value)})
        if term_count > 1:
            yield "term-left-out", correct.with_operands(**{key: _ZERO})


def _replace_weights(correct: Formula, weights: list[float]) -> Formula:
    return correct.with_operands(
        **{f"w{i}": Operand("w", weight) for i, weight in enumerate(weights)}
    )


_GENERATORS_BY_KIND: dict[str, Callable[[Unit, Formula], Mistakes]] = {
    "sum": _generate_sum_mistakes,
    "output": _generate_output_mistakes,
    "error": _generate_sign_mistakes,
    "total": _generate_loss_mistakes,
    "passed-back": _generate_backpropagated_error_mistakes,
    "slope": _generate_derivative_mistakes,
    "delta": _generate_delta_mistakes,
    "update": _generate_update_mistakes,
}
