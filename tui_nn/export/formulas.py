"""Translation of an activation's formula, so that no exporter has to list the activations."""

from collections.abc import Callable, Mapping

from tui_nn.nn.activations import ACTIVATIONS, THRESHOLD_TOLERANCE
from tui_nn.nn.formulas import translate_formula


def translate_activation[Term](
    activation_name: str,
    pre_activation: Term,
    make_constant: Callable[[float], Term],
    apply_operator: Callable[..., Term],
) -> Term:
    """Build the activation of `pre_activation`, with the callbacks of `translate_formula`."""
    activation = ACTIVATIONS[activation_name]
    if activation.is_threshold:
        pre_activation = apply_operator("+", pre_activation, make_constant(THRESHOLD_TOLERANCE))
    operands = {"s": pre_activation}
    return translate_formula(activation.formula, operands, make_constant, apply_operator)


def format_activation_expression(
    activation_name: str, variable: str, function_names: Mapping[str, str]
) -> str:
    """Return the activation of `variable` as a Python or C expression.

    `function_names` maps a formula's functions to their names in the language, where they differ.
    """

    def format_operation(name: str, *operands: str) -> str:
        if name.isalpha():
            return f"{function_names.get(name, name)}({', '.join(operands)})"
        expression = f"({operands[0]} {name} {operands[1]})"
        return f"(1.0 * {expression})" if ">" in name else expression

    return translate_activation(activation_name, variable, repr, format_operation)
