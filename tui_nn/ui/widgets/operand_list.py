"""The description and the operands of a practice question."""

from tui_nn.explain import Equation, Step
from tui_nn.explain.practice import Practice
from tui_nn.text.numbers import format_decimal

_DESCRIPTIONS_BY_KIND = {
    "sum": "the sum into {unit}",
    "output": "the output of {unit}",
    "error": "the error of {unit}",
    "total": "the network's error",
    "passed-back": "the error passed back",
    "slope": "the derivative at {unit}",
    "delta": "the delta of {unit}",
    "mean": "the new running mean",
    "update": "its new value",
}


def describe_equation(step: Step, equation: Equation) -> str:
    return _DESCRIPTIONS_BY_KIND[equation.kind].format(
        unit=step.get_unit_name(equation.layer, equation.unit)
    )


def list_operands(practice: Practice, equation: Equation) -> list[list[str]]:
    """Return rows of `symbol = value`, using the student's answers for earlier results."""
    rows: list[list[str]] = []
    if equation.kind in ("output", "slope"):
        rows.append([f"activation: {practice.step.layers[equation.layer].activation}"])
    elif equation.kind == "total":
        rows.append([f"E = {equation.formula}"])  # Textbooks define the loss differently.
    for placeholder, operand in practice.get_operands(equation).items():
        value = (
            practice.get_operand_text(operand.source)
            if operand.source
            else format_decimal(operand.value)
        )
        cell = f"{operand.symbol} = {value}"
        if placeholder[0] == "w" and placeholder[1:].isdigit():  # On the row of its input
            rows[-1].append(cell)
        elif [cell] not in rows and not operand.symbol[0].isdigit():
            rows.append([cell])
    return rows
