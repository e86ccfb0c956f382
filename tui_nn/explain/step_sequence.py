"""Consecutive steps as one calculation, so that a mistake is propagated into the next step."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

from tui_nn.explain.equations import Equation, Unit
from tui_nn.explain.error_patterns import generate_mistakes
from tui_nn.explain.formulas import Formula
from tui_nn.explain.tracer import Step, StepTracer
from tui_nn.formats.step_toml import StepSetup


class StepSequence:
    """The equations of `steps`. After the first step, names have a prefix, as in "step2 h1"."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps = steps
        self._origins: dict[str, tuple[int, Equation]] = {}  # Step index and unlinked equation
        self.equations: dict[str, Equation] = {}  # By name, in the order of the calculation
        for index, step in enumerate(steps):
            for equation in step.get_all_equations().values():
                name = _qualify_name(equation.name, index)
                self._origins[name] = index, equation
                expression = self._link_formula(equation.expression, equation, index)
                self.equations[name] = replace(equation, name=name, expression=expression)

    @classmethod
    def from_setup(cls, setup: StepSetup) -> Self:
        tracer = StepTracer.from_setup(setup)
        return cls([tracer.trace_step() for _ in range(setup.step_count)])

    def generate_mistakes(self, name: str) -> Iterator[tuple[str, Formula]]:
        """Yield (cause, mistaken formula) for each common mistake in the line `name`."""
        index, equation = self._origins[name]
        for cause, formula in generate_mistakes(self._steps[index], equation):
            yield cause, self._link_formula(formula, equation, index)

    def _link_formula(self, formula: Formula, equation: Equation, index: int) -> Formula:
        """Return `formula`, a variant of `equation`, with the previous step's weights as inputs."""
        if not index:
            return formula
        step = self._steps[index]
        operands = {
            key: replace(operand, source=_qualify_name(operand.source, index))
            for key, operand in formula.operands.items()
            if operand.source
        }
        for key, name in _get_parameter_names(step, equation).items():
            operand = formula.operands.get(key)
            if operand and operand == equation.expression.operands.get(key):
                operands[key] = replace(operand, source=_qualify_name(name, index - 1))
        if "{last_change}" in formula.template:
            previous_update = self.equations[_qualify_name(equation.name, index - 1)]
            start_weight = previous_update.expression.operands["w"]
            operands["start"] = replace(start_weight, symbol=f"previous {start_weight.symbol}")
            change = "({w} − {start})" if step.is_target_minus_output else "({start} − {w})"
            formula = formula.with_template(formula.template.replace("{last_change}", change))
        return formula.with_operands(**operands)


def _qualify_name(name: str, step_index: int) -> str:
    return f"step{step_index + 1} {name}" if step_index else name


def _get_parameter_names(step: Step, equation: Equation) -> dict[str, str]:
    """Return the name of the update line for each weight or bias placeholder of `equation`."""
    unit = Unit(step, equation.layer, equation.unit)
    match equation.kind:
        case "sum":
            return {"b": f"b({unit.name})"} | {
                f"w{source.index}": f"w({source.name}→{unit.name})"
                for source in unit.list_layer_units(-1)
            }
        case "passed-back":
            return {
                f"w{target.index}": f"w({unit.name}→{target.name})"
                for target in unit.list_layer_units(1)
            }
        case "update":
            return {"w": equation.name}
    return {}
