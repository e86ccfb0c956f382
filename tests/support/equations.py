"""An evaluator for printed equations that is independent of the package's own."""

import math
import re

import numpy as np
import pytest

NUMBER_PATTERN = re.compile(r"\d+\.?\d*(?:e[−+]\d+)?")
FUNCTIONS = {"exp": math.exp, "ln": math.log, "tanh": math.tanh, "sqrt": math.sqrt, "sign": np.sign}


def evaluate_text(text):
    python_symbols = str.maketrans(
        {"×": "*", "−": "-", "²": "**2", "^": "**", "√": "sqrt", "≥": ">="}
    )
    return eval(text.replace(", else", " else").translate(python_symbols), dict(FUNCTIONS))


def is_numerically_consistent(equation):
    """Return whether the printed operands give the printed result, within six-digit rounding."""
    result = evaluate_text(equation.result)
    largest = max(
        evaluate_text(number) for number in NUMBER_PATTERN.findall(equation.substituted_formula)
    )
    tolerance = 0 if equation.name[0] in "δyh" else 1e-5 * largest
    return evaluate_text(equation.substituted_formula) == pytest.approx(
        result, rel=5e-5, abs=tolerance + 1e-12
    )
