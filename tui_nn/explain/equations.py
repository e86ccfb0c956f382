"""The equations of a recorded step. Each result is read from the record, never recomputed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tui_nn.data.arrays import Array
from tui_nn.explain.formulas import Formula, Operand
from tui_nn.explain.record import LayerRecord, StepRecord
from tui_nn.nn.activations import ACTIVATIONS, DERIVATIVES
from tui_nn.nn.formulas import MIN_LOG_ARGUMENT
from tui_nn.nn.losses import LOSSES
from tui_nn.nn.optimizers import Adam
from tui_nn.text.numbers import format_decimal

STAGES = ("forward", "error", "backward", "update")

# The update of a parameter under each optimizer, where {g} is its gradient.
_GRADIENT_DESCENT_TEMPLATE = "{rate}×{g}"
_UPDATE_TEMPLATES = {
    "sgd": "({rate}×{g} + {momentum}×{last_change})",
    "previous-change": "({rate}×{g} + {momentum}×{last_gradient})",
    "adam": "{rate}×√(1 − {β2}^{n})/(1 − {β1}^{n})×{m}/(√({v}) + {ε})",
}
_STATE_SYMBOLS = {
    "velocity": "last_change",
    "previous": "last_gradient",
    "mean": "m",
    "square": "v",
}
_MOMENT_TEMPLATES = {"mean": "{β1}×{m} + (1 − {β1})×{g}", "square": "{β2}×{v} + (1 − {β2})×({g})²"}
_THRESHOLD_TEMPLATES = {"step": "1 if {s} ≥ 0, else 0", "sign": "1 if {s} ≥ 0, else −1"}


@dataclass(frozen=True, eq=False)
class Equation:
    name: str
    kind: str  # sum, output, error, total, passed-back, slope, delta, mean or update
    layer: int
    unit: int
    expression: Formula
    value: float
    symbolic_summary: str = ""  # Replaces the symbolic text where that is long
    numeric_summary: str = ""  # Replaces the numeric text where that loses digits

    @property
    def formula(self) -> str:
        return self.symbolic_summary or self.expression.symbolic_text

    @property
    def substituted_formula(self) -> str:
        return self.numeric_summary or self.expression.numeric_text

    @property
    def result(self) -> str:
        return format_decimal(self.value)

    def __str__(self) -> str:
        return f"{self.name} = {self.formula} = {self.substituted_formula} = {self.result}"


@dataclass(frozen=True)
class Unit:
    """The recorded values of one unit, as operands. Layer −1 is the input layer."""

    record: StepRecord
    layer: int
    index: int

    @property
    def layer_record(self) -> LayerRecord:
        return self.record.layers[self.layer]

    @property
    def name(self) -> str:
        return self.record.get_unit_name(self.layer, self.index)

    @property
    def output(self) -> Operand:
        if self.layer < 0:
            return Operand(self.name, float(self.record.inputs[self.index]))
        return self._make_operand(self.name, self.layer_record.outputs)

    @property
    def pre_activation(self) -> Operand:
        return self._make_operand(
            ("z" if self.name[0] == "y" else "s") + self.name[1:], self.layer_record.pre_activations
        )

    @property
    def error(self) -> Operand:
        return self._make_operand(f"e({self.name})", self.layer_record.errors)

    @property
    def derivative(self) -> Operand:
        return self._make_operand(f"slope({self.name})", self.layer_record.derivatives)

    @property
    def delta(self) -> Operand:
        return self._make_operand(f"δ({self.name})", self.layer_record.deltas)

    def list_layer_units(self, offset: int = 0) -> list[Unit]:
        """Return the units of the layer `offset` positions closer to the output."""
        layer = self.layer + offset
        return [Unit(self.record, layer, index) for index in range(self.record.sizes[layer + 1])]

    def make_equation(
        self, kind: str, result: Operand, expression: Formula, symbolic_summary: str = ""
    ) -> Equation:
        return Equation(
            result.source, kind, self.layer, self.index, expression, result.value, symbolic_summary
        )

    def _make_operand(self, name: str, values: Array) -> Operand:
        return Operand(name, float(values[self.index]), name)


def build_unit_equations(
    record: StepRecord, stage: str, layer: int, unit: int, fold_zeros: bool
) -> list[Equation]:
    """Return the equations of one unit in `stage`, in the order of the calculation."""
    builders = dict(
        zip(
            STAGES,
            (
                _build_forward_equations,
                _build_error_equations,
                _build_backward_equations,
                _build_update_equations,
            ),
            strict=True,
        )
    )
    return list(builders[stage](Unit(record, layer, unit), fold_zeros))


def _build_forward_equations(unit: Unit, fold_zeros: bool) -> Iterator[Equation]:
    layer = unit.layer_record
    inputs = [other.output for other in unit.list_layer_units(-1)]
    bias = float(layer.parameters_before[unit.index, -1]) if layer.has_biases else None
    expression = _build_weighted_sum(inputs, layer.weights_before[unit.index], fold_zeros, bias)
    summary = f"Σ {inputs[0].symbol[0]}×w{' + b' * layer.has_biases}"
    yield unit.make_equation("sum", unit.pre_activation, expression, summary)
    template = _THRESHOLD_TEMPLATES.get(layer.activation) or ACTIVATIONS[layer.activation].formula
    logits = (
        {f"z{other.index}": other.pre_activation for other in unit.list_layer_units()}
        if "{all}" in template
        else {}
    )
    expanded_template = template.replace("{all}", " + ".join(f"exp({{{key}}})" for key in logits))
    summary = template.format(s=unit.pre_activation.symbol, all="Σ exp(z)")
    yield unit.make_equation(
        "output",
        unit.output,
        Formula(expanded_template, {"s": unit.pre_activation} | logits),
        summary,
    )


def _build_error_equations(unit: Unit, fold_zeros: bool) -> Iterator[Equation]:
    record = unit.record
    target = Operand(f"t{unit.index + 1}", float(record.targets[unit.index]))
    template = "{t} − {y}" if record.is_target_minus_output else "{y} − {t}"
    yield unit.make_equation(
        "error", unit.error, Formula(template, {"y": unit.output, "t": target})
    )
    if unit.index == len(record.targets) - 1:
        yield _build_loss_equation(unit)


def _build_loss_equation(last_unit: Unit) -> Equation:
    """Return the equation of the loss E, which is listed under the last output unit."""
    record, output_units = last_unit.record, last_unit.list_layer_units()
    loss = LOSSES[record.config.loss]
    if loss.cancels_derivative:
        return _build_cross_entropy_equation(last_unit)
    operands = {f"e{unit.index}": unit.error for unit in output_units}
    template, summary = " + ".join(f"{{{key}}}²" for key in operands), "Σ e²"
    if loss.gradient_scale == 1:
        template, summary = f"0.5×({template})", "½ Σ e²"
    result = Operand("E", record.error, "E")
    return last_unit.make_equation("total", result, Formula(template, operands), summary)


def _build_cross_entropy_equation(last_unit: Unit) -> Equation:
    record = last_unit.record
    pairs = list(zip(last_unit.list_layer_units(), record.targets.tolist(), strict=True))
    summary = "−Σ ln(y where t is 1, else 1 − y)"
    if record.config.loss == "cross-entropy":
        pairs = [pairs[int(record.targets.argmax())]]
        summary = f"−ln({pairs[0][0].name})"
    template_terms, numeric_terms = [], []
    for unit, target in pairs:
        output = unit.output.value
        template_terms.append(f"ln({'' if target else '1 − '}{{{unit.name}}})")
        numeric_terms.append(
            _format_logarithm(output) if target else _format_logarithm(1 - output, output)
        )
    negation = "−({})" if record.config.loss == "binary-cross-entropy" else "−{}"
    operands = {unit.name: unit.output for unit, _ in pairs}
    expression = Formula(negation.format(" + ".join(template_terms)), operands)
    numeric_summary = negation.format(" + ".join(numeric_terms))
    return Equation(
        "E",
        "total",
        last_unit.layer,
        last_unit.index,
        expression,
        record.error,
        summary,
        numeric_summary,
    )


def _format_logarithm(probability: float, complement: float | None = None) -> str:
    """Format ln(`probability`). Near 1 it is written as ln(1 − `complement`), which keeps six
    digits.
    """
    if probability < MIN_LOG_ARGUMENT:  # The loss clips at this value, so that it stays finite.
        return f"ln(max({format_decimal(probability)}, 1e−30))"
    if probability > (0.9 if complement is None else 0.1):
        return f"ln(1 − {format_decimal(1 - probability if complement is None else complement)})"
    return f"ln({format_decimal(probability)})"


def _build_backward_equations(unit: Unit, fold_zeros: bool) -> Iterator[Equation]:
    record = unit.record
    layer, loss = record.layers[unit.layer], LOSSES[record.config.loss]
    is_output = layer is record.layers[-1]
    if not is_output:
        propagates_delta = record.config.backward_signal == "delta"
        signals = [
            next_unit.delta if propagates_delta else next_unit.error
            for next_unit in unit.list_layer_units(1)
        ]
        weights = record.layers[unit.layer + 1].weights_before[:, unit.index]
        summary = f"Σ {signals[0].symbol[:3]})×w"
        yield unit.make_equation(
            "passed-back", unit.error, _build_weighted_sum(signals, weights, fold_zeros), summary
        )
    derivative, formula = unit.derivative, DERIVATIVES[layer.derivative_name].formula
    if formula != "1":
        yield unit.make_equation("slope", derivative, Formula(formula, {"y": unit.output}))
    elif is_output and loss.cancels_derivative:
        derivative = Operand("1 (the loss cancels the derivative)", 1)
    else:
        is_threshold = ACTIVATIONS[layer.activation].is_threshold
        derivative = Operand("1 (the rule uses no derivative)" if is_threshold else "1", 1)
    scale_prefix = f"{loss.gradient_scale:g}×" if is_output and loss.gradient_scale != 1 else ""
    expression = Formula(scale_prefix + "{e}×{slope}", {"e": unit.error, "slope": derivative})
    yield unit.make_equation("delta", unit.delta, expression)


def _build_update_equations(unit: Unit, fold_zeros: bool) -> Iterator[Equation]:
    record, layer, config = unit.record, unit.layer_record, unit.record.config
    input_units = unit.list_layer_units(-1)
    constants = {"rate": config.rate, "decay": config.decay, "momentum": config.momentum}
    constants |= {"β1": config.momentum, "β2": Adam.BETA2, "ε": Adam.EPSILON}
    common_operands = {key: Operand(key, value) for key, value in constants.items()}
    common_operands |= {"n": Operand("n", record.number), "δ": unit.delta}
    state_keys = [key for key in _STATE_SYMBOLS if key in layer.optimizer_state_before]
    moment_keys = [key for key in _MOMENT_TEMPLATES if key in state_keys]
    template = _make_update_template(record, has_moments=bool(moment_keys))

    for column in _select_update_columns(unit, fold_zeros):
        operands, index = dict(common_operands), (unit.index, column)
        if column < len(input_units):
            symbol, suffix, gradient = "w", f"({input_units[column].name}→{unit.name})", "{δ}×{x}"
            operands["x"] = input_units[column].output
        else:
            symbol, suffix, gradient = "b", f"({unit.name})", "{δ}"
        operands["w"] = Operand(symbol, float(layer.parameters_before[index]))
        result = Operand(symbol, float(layer.parameters_after[index]), symbol + suffix)
        if symbol == "b" and not config.trains_biases:
            yield unit.make_equation("update", result, Formula("{w}", operands), "b (not trained)")
            continue
        for key in state_keys:
            state_symbol, value = _STATE_SYMBOLS[key], layer.optimizer_state_before[key][index]
            operands[state_symbol] = Operand(state_symbol.replace("_", " "), float(value))
        for key in moment_keys:
            state_symbol, value = _STATE_SYMBOLS[key], layer.optimizer_state_after[key][index]
            moment = Operand(state_symbol, float(value), state_symbol + suffix)
            expression = Formula(_MOMENT_TEMPLATES[key].replace("{g}", gradient), operands)
            yield unit.make_equation("mean", moment, expression)
            operands = operands | {state_symbol: moment}
        yield unit.make_equation(
            "update", result, Formula(template.replace("{g}", gradient), operands)
        )


def _make_update_template(record: StepRecord, *, has_moments: bool) -> str:
    """Return the template for the new value of parameter {w}, whose gradient is {g}."""
    config = record.config
    is_stateful = config.momentum or has_moments
    change = _UPDATE_TEMPLATES[config.optimizer] if is_stateful else _GRADIENT_DESCENT_TEMPLATE
    decayed_weight = "{w}×(1 − {rate}×{decay})" if config.decay else "{w}"
    return f"{decayed_weight} {'+' if record.is_target_minus_output else '−'} {change}"


def _select_update_columns(unit: Unit, fold_zeros: bool) -> list[int]:
    """Return the indices of the unit's parameters to show; at least the last one.

    `fold_zeros` omits the parameters whose gradient and momentum are both 0.
    """
    layer = unit.layer_record
    is_updated = layer.gradients[unit.index] != 0
    if not fold_zeros:
        return list(range(len(is_updated)))
    if unit.record.config.momentum:
        for state in layer.optimizer_state_before.values():
            is_updated |= state[unit.index] != 0
    return is_updated.nonzero()[0].tolist() or [len(is_updated) - 1]


def _build_weighted_sum(
    values: Sequence[Operand], weights: Array, fold_zeros: bool, bias: float | None = None
) -> Formula:
    """Return the formula Σ values × weights + bias, with placeholders x0, w0, x1, w1, … and b."""
    indices = [i for i, operand in enumerate(values) if operand.value or not fold_zeros]
    operands = {f"x{i}": values[i] for i in indices}
    operands |= {f"w{i}": Operand("w", float(weights[i])) for i in indices}
    expression = Formula(" + ".join(f"{{x{i}}}×{{w{i}}}" for i in indices) or "0", operands)
    if bias is None:
        return expression
    return expression.with_template(expression.template + " + {b}").with_operands(
        b=Operand("b", bias)
    )
