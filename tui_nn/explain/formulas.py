"""A formula template with its operands. The same template is both printed and evaluated."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from tui_nn.nn.formulas import evaluate_formula
from tui_nn.text.numbers import format_decimal


@dataclass(frozen=True)
class Operand:
    symbol: str
    value: float
    source: str = ""  # Name of the equation that computes it; empty for a constant


@dataclass(frozen=True, eq=False)
class Formula:
    template: str  # In the grammar of nn/formulas.py; never user input
    operands: Mapping[str, Operand]  # By placeholder

    @property
    def symbolic_text(self) -> str:
        symbols = {key: operand.symbol for key, operand in self.operands.items()}
        return self.template.format_map(symbols)

    @property
    def numeric_text(self) -> str:
        literals = {key: _format_operand(operand.value) for key, operand in self.operands.items()}
        first_key, _, remainder = self.template[1:].partition("}")
        if self.template[0] == "{" and remainder[:1] in ("", " "):
            # A leading term needs no parentheses.
            return format_decimal(self.operands[first_key].value) + remainder.format_map(literals)
        return self.template.format_map(literals)

    @property
    def sources(self) -> list[str]:
        """The names of the equations that compute the operands, in operand order."""
        return [operand.source for operand in self.operands.values() if operand.source]

    def evaluate(self, values: Mapping[str, float]) -> float:
        """Return the result for `values`, by placeholder, or NaN where it is undefined."""
        return evaluate_formula(self.template, values)

    def with_operands(self, **operands: Operand) -> Formula:
        return replace(self, operands={**self.operands, **operands})

    def with_template(self, template: str) -> Formula:
        return replace(self, template=template)


def _format_operand(value: float) -> str:
    return f"({format_decimal(value)})" if value < 0 else format_decimal(value)
