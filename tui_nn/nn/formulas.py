"""The grammar of the formulas that worked steps evaluate and exports translate.

A formula has numbers, operands such as {s}, the operators + − × / ² ^ > ≥, and the functions exp,
log (or ln), √, tanh, abs, sign and max. Formulas are constants of the program, never user input.
"""

import ast
import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from types import CodeType

MIN_LOG_ARGUMENT = 1e-30  # The losses clip probabilities to this, so that they stay finite.
_MAX_EXP_ARGUMENT = 700  # math.exp overflows at about 710.

_PYTHON_SYMBOLS = str.maketrans(
    {"×": "*", "−": "-", "²": "**2", "^": "**", "√": "sqrt", "≥": ">=", "{": "", "}": ""}
)
_OPERATOR_NAMES = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "pow",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_FUNCTIONS = {
    "__builtins__": {},
    "exp": lambda value: math.exp(min(value, _MAX_EXP_ARGUMENT)),
    "log": lambda value: math.log(max(value, MIN_LOG_ARGUMENT)),
    "sign": lambda value: (value > 0) - (value < 0),
    "tanh": math.tanh,
    "sqrt": math.sqrt,
    "abs": abs,
    "max": max,
}


def evaluate_formula(formula: str, values: Mapping[str, float]) -> float:
    """Return the value of `formula` for the operand `values`, or NaN where it is undefined.

    A conditional such as "1 if {s} ≥ 0, else 0" can be evaluated, but not translated.
    """
    try:
        return float(eval(_compile_formula(formula), _FUNCTIONS, values))
    except ArithmeticError, ValueError:
        return math.nan


def translate_formula[Term](
    formula: str,
    operands: Mapping[str, Term],
    make_constant: Callable[[float], Term],
    apply_operator: Callable[..., Term],
) -> Term:
    """Build `formula` in another representation, such as source code or graph nodes.

    `apply_operator` receives the name of an operator (+, -, *, /, >, >=) or of a function (exp,
    log, sqrt, pow, tanh, abs, max), followed by its arguments.
    """

    def translate_node(node: ast.expr) -> Term:
        match node:
            case ast.Name(name):
                return operands[name]
            case ast.Constant(int(value) | float(value)):
                return make_constant(float(value))
            case ast.UnaryOp(ast.USub(), operand):
                return apply_operator("*", make_constant(-1.0), translate_node(operand))
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                name = _OPERATOR_NAMES[type(operator)]
                return apply_operator(name, translate_node(left), translate_node(right))
            case ast.Call(ast.Name("sign"), [argument]):
                term, zero = translate_node(argument), make_constant(0.0)
                is_positive = apply_operator(">", term, zero)
                return apply_operator("-", is_positive, apply_operator(">", zero, term))
            case ast.Call(ast.Name(name), arguments):
                return apply_operator(name, *map(translate_node, arguments))
        raise ValueError(f"formula {formula!r} has the unsupported term {ast.unparse(node)!r}")

    return translate_node(ast.parse(_convert_to_python(formula), mode="eval").body)


@lru_cache(1024)
def _compile_formula(formula: str) -> CodeType:
    return compile(_convert_to_python(formula), "<formula>", "eval")


def _convert_to_python(formula: str) -> str:
    return formula.replace(", else", " else").replace("ln(", "log(").translate(_PYTHON_SYMBOLS)
