"""Export as a C99 header. In the templates, `$` is the placeholder for the symbol prefix."""

import textwrap

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.export import c_memory, source
from tui_nn.export.formulas import format_activation_expression
from tui_nn.export.normalization import format_c_normalization
from tui_nn.export.precision import compute_tie_margin
from tui_nn.model import Model, outliers
from tui_nn.nn.activations import ACTIVATIONS

_SOFTMAX = """\
/* `reject_logit` is the logit of the class "none of these", which has no output. */
static inline void $_softmax(double *y, long n, double reject_logit)
{
    double max_logit = reject_logit, total;
    long i;
    for (i = 0; i < n; i++) if (y[i] > max_logit) max_logit = y[i];
    total = exp(reject_logit - max_logit);
    for (i = 0; i < n; i++) total += y[i] = exp(y[i] - max_logit);
    for (i = 0; i < n; i++) y[i] /= total;
}
"""

_LAYER = """\
for (i = 0; i < {unit_count}; i++) {{
    {y}[i] = $_NUMBER($_layer{number}[i][{input_count}]);
    for (j = 0; j < {input_count}; j++) {y}[i] += $_NUMBER($_layer{number}[i][j]) * {x}[j];
}}"""

_CATEGORY_LOOKUP = """\
/* The category count of each input (0 if numeric), and all categories in input order. */
static const int $_levels[] $_FLASH = {{{counts}}};
{categories}
/* Return the code of category `word` in column `input`, or NAN (missing) if it is unknown. */
static inline double $_word(int input, const char *word)
{{
    int i, offset = 0;
    for (i = 0; i < input; i++) offset += $_COUNT($_levels[i]);
    for (i = 0; i < $_COUNT($_levels[input]); i++)
        if (!$_COMPARE(word, $_words[offset + i])) return i;
    return NAN;
}}
"""

_ONE_HOT = """\
for (i = j = 0; i < $_INPUTS; i++) {
    int code, count = $_COUNT($_levels[i]);
    if (!count) x[j++] = inputs[i];
    for (code = 0; code < count; code++) x[j++] = isnan(inputs[i]) ? NAN : inputs[i] == code;
}"""

_REPLACE_OUTLIER = f"""\
/* Return inputs[j], or the mean of its two neighbours if it is an isolated outlier. */
static inline double $_replace_outlier(const double *inputs, long j)
{{
    double left, right, distance;
    if ($_INPUTS < 3 || j == $_INPUTS - 1) return inputs[j];
    left = inputs[j ? j - 1 : 1];
    right = inputs[j ? j + 1 : 2];
    distance = fmin(fabs(inputs[j] - left), fabs(inputs[j] - right));
    if (distance / {outliers.OUTLIER_FACTOR} > fmax($_NUMBER($_usual_step[0]), fabs(left - right)))
        return left / 2 + right / 2;
    return inputs[j];
}}
"""

_PREDICT = """\
/* Return the index of the predicted class in $_classes{reject_index}. */
static inline int $_predict(const double *inputs)
{{
    double y[$_OUTPUTS]{reject_variables};
    int i, best = 0;
    $_outputs(inputs, y);
    for (i = 1; i < $_OUTPUTS; i++) if (y[i] > y[best]) best = i;
{reject_check}    return best;
}}

#ifdef __AVR__
{names}#endif

/* Return the name of the predicted class{reject_label}. */
static inline const char *$_label(const double *inputs)
{{
    int class_index = $_predict(inputs);
#ifdef __AVR__
    static char name[sizeof $_flash_classes[0]];  /* The next call overwrites it. */
    return class_index < 0 ? NULL : strcpy_P(name, $_flash_classes[class_index]);
#else
    return class_index < 0 ? NULL : $_classes[class_index];
#endif
}}
"""

_REJECT = """\
    for (i = 0; i < $_OUTPUTS; i++) total += y[i];
    if (1 - total > {threshold}) return -1;
"""


def export_c_header(model: Model, name: str) -> bytes:
    """Return a header that implements `model`, with symbols prefixed by `name`."""
    sections = [
        _format_header_comment(model, name),
        "#ifndef $_TUI_NN_H\n#define $_TUI_NN_H\n",
        "#include <math.h>\n#include <stddef.h>\n#include <string.h>\n",
        c_memory.format_storage_macros(model),
        f"enum {{ $_INPUTS = {model.signature.input_count}, $_OUTPUTS = {model.layers[-1]} }};\n",
        *_format_constants(model),
    ]
    if model.outputs_probabilities:
        sections.append(_SOFTMAX)
    if model.encoding.typical_step is not None:
        sections.append(_REPLACE_OUTLIER)
    if source.get_normalized_grid(model):
        sections.append(format_c_normalization(model))
    body = textwrap.indent("\n".join(filter(None, _format_forward_pass(model))), "    ")
    sections.append(
        f"static inline void $_outputs(const double *inputs, double *outputs)\n{{\n{body}\n}}\n"
    )
    if model.classes:
        sections.append(_format_predict_functions(model))
    return "\n".join([*sections, "#endif\n"]).replace("$", source.make_identifier(name)).encode()


def _format_header_comment(model: Model, name: str) -> str:
    lines = [
        *source.describe_model(model),
        "",
        *c_memory.describe_memory_usage(model),
        "",
        *_format_usage_example(model, name),
    ]
    return "/*\n" + "".join(f" * {line}".rstrip() + "\n" for line in lines) + " */"


def _format_constants(model: Model) -> list[str]:
    """Return the declarations of the names, categories, encoding arrays and weights."""
    declarations = []
    for symbol, strings in source.get_name_lists(model).items():
        items = "".join(f"    {_format_string_literal(text)},\n" for text in strings)
        declarations.append(f"static const char *const $_{symbol}[] = {{\n{items}}};\n")
    if category_counts := model.encoding.category_counts:
        categories = _format_flash_strings("words", c_memory.list_categories(model))
        counts = ", ".join(map(str, category_counts))
        declarations.append(_CATEGORY_LOOKUP.format(counts=counts, categories=categories))
    for symbol, array in source.get_encoding_arrays(model).items():
        declarations.append(_format_array(symbol, array))
    declarations.append("/* A row for each unit: its weights, then its bias. */")
    for number, layer in enumerate(model.network.layers, 1):
        declarations.append(_format_array(f"layer{number}", source.get_unit_parameters(layer)))
    return declarations


def _format_predict_functions(model: Model) -> str:
    threshold = "y[best]" if model.reject_threshold is None else model.reject_threshold
    fragments = {
        "reject_index": ', or -1 for "none of these"',
        "reject_label": ', or NULL for "none of these"',
        "reject_variables": ", total = 0",
        "reject_check": _REJECT.format(threshold=threshold),
    }
    if not model.can_reject:
        fragments = dict.fromkeys(fragments, "")
    return _PREDICT.format(names=_format_flash_strings("flash_classes", model.classes), **fragments)


def _format_forward_pass(model: Model) -> list[str]:
    """Return the statements that compute `outputs`. Layers alternate between buffers x and y."""
    arrays, uses_log = source.get_encoding_arrays(model), model.encoding.log
    input_expression = "$_replace_outlier(inputs, j)" if "usual_step" in arrays else "inputs[j]"
    input_expression = f"log({input_expression})" if uses_log else input_expression
    input_loop, output_loop = "for (j = 0; j < $_INPUTS; j++)", "for (i = 0; i < $_OUTPUTS; i++)"
    lines = ["double x[{}], y[{}];".format(*c_memory.get_buffer_sizes(model)), "long i, j;"]

    def append_if_set(symbol: str, statement: str, index: str = "[j]") -> None:
        if symbol in arrays:
            lines.append(statement.format(f"$_NUMBER($_{symbol}{index})"))

    if model.encoding.category_counts:
        lines.append(_ONE_HOT)
        input_loop = f"for (j = 0; j < {model.layers[0]}; j++)"
    elif source.get_normalized_grid(model):
        lines.append("$_normalize(inputs, x, y);")
    else:
        lines.append(f"{input_loop} x[j] = {input_expression};")
    if model.kind == "series":  # An activation can map a missing value (NaN) to a number.
        lines.append(f"{input_loop} if (isnan(x[j])) {{ outputs[0] = NAN; return; }}")
    append_if_set("fill", f"{input_loop} if (isnan(x[j])) x[j] = {{}};")
    append_if_set("anchor", f"double level = 0;\n{input_loop} level += {{}} * x[j];")
    append_if_set("anchor", f"{input_loop} x[j] -= level;")
    append_if_set("input_shift", f"{input_loop} x[j] -= {{}};")
    append_if_set("input_scale", f"{input_loop} x[j] /= {{}};")
    x, y = "y", "x"
    for number, layer in enumerate(model.network.layers, 1):
        x, y = y, x
        unit_count, input_count = layer.weights.shape
        lines.append(
            _LAYER.format(number=number, unit_count=unit_count, input_count=input_count, x=x, y=y)
        )
        if margin := compute_tie_margin(layer):
            lines.append("if (sizeof(double) < 8)  /* A sum of exactly 0 must fire in float32. */")
            lines.append(f"    for (i = 0; i < {unit_count}; i++) {y}[i] += {margin:.3g};")
        lines.append(_format_activation(layer.activation, y, unit_count))
    append_if_set("output_scale", f"{output_loop} {y}[i] *= {{}};", "[i]")
    append_if_set("output_shift", f"{output_loop} {y}[i] += {{}};", "[i]")
    append_if_set(
        "linear", f"{output_loop}\n    {input_loop} {y}[i] += {{}} * {input_expression};", "[i][j]"
    )
    lines.append(f"{output_loop} outputs[i] = {f'exp({y}[i])' if uses_log else f'{y}[i]'};")
    return lines


def _format_activation(name: str, buffer: str, unit_count: int) -> str:
    """Return the statement that applies activation `name` to the array `buffer` in place."""
    if (reject_logit := ACTIVATIONS[name].reject_logit) is not None:
        literal = reject_logit if reject_logit > -np.inf else "-INFINITY"
        return f"$_softmax({buffer}, {unit_count}, {literal});"
    element = f"{buffer}[i]"
    expression = format_activation_expression(name, element, {"max": "fmax", "abs": "fabs"})
    return (
        ""
        if expression == element
        else f"for (i = 0; i < {unit_count}; i++) {element} = {expression};"
    )


def _format_usage_example(model: Model, name: str) -> list[str]:
    stem = source.make_file_stem(name)
    label_lines = [
        "        const char *label = $_label(inputs);",
        '        puts(label ? label : "none of these");',
    ]
    return [
        f"Saved as {stem}.h, it builds with: cc -std=c99 main.c -lm",
        "",
        "    #include <stdio.h>",
        f'    #include "{stem}.h"',
        "",
        "    int main(void) {",
        "        double inputs[$_INPUTS], outputs[$_OUTPUTS];",
        "        for (int i = 0; i < $_INPUTS; i++) inputs[i] = 1;  // Your inputs",
        *(
            f"        inputs[{index}] = $_word({index}, {_format_string_literal(categories[0])});"
            for index, categories in enumerate(model.signature.categories)
            if categories
        ),
        "        $_outputs(inputs, outputs);",
        '        for (int i = 0; i < $_OUTPUTS; i++) printf("%g\\n", outputs[i]);',
        *(label_lines if model.classes else []),
        "    }",
    ]


def _format_array(name: str, array: Array) -> str:
    c_type, suffix = ("float", "f") if array.dtype == np.float32 else ("$_real", "")

    def format_row(row: Array, indent: int) -> str:
        return source.format_number_lines((f"{value!s}{suffix}" for value in row), indent)

    if array.ndim == 1:
        body = format_row(array, 4)
    else:
        body = "\n".join(f"    {{{format_row(row, 5).lstrip()}}}," for row in array)
    dimensions = "".join(f"[{size}]" for size in array.shape)
    return f"static const {c_type} $_{name}{dimensions} $_FLASH = {{\n{body}\n}};\n"


def _format_flash_strings(name: str, strings: list[str]) -> str:
    """Declare `strings` as fixed-width rows; an array of pointers would leave them in RAM."""
    items = "".join(f"    {_format_string_literal(text)},\n" for text in strings)
    width = c_memory.get_max_string_size(strings)
    return f"static const char $_{name}[][{width}] $_FLASH = {{\n{items}}};\n"


def _format_string_literal(text: str) -> str:
    """Return `text` as a UTF-8 string literal.

    Escapes are octal, which end after three digits; hexadecimal ones have no length limit.
    """
    characters = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?$*' else f"\\{byte:03o}"
        for byte in text.encode(errors="replace")
    )
    return f'"{"".join(characters)}"'
