"""Storage macros and memory estimates for the C header.

An AVR, such as an Arduino Uno's, copies constants into its small RAM unless they are declared
PROGMEM, and then they must be read with special instructions.
"""

import numpy as np

from tui_nn.export import source
from tui_nn.export.precision import find_float32_error
from tui_nn.model import Model

# Upper bounds for avr-gcc -Os, including the math library. test_avr.py verifies them.
_CODE_BYTES, _LAYER_CODE_BYTES, _CALL_STACK_BYTES = 3000, 400, 120
_NORMALIZATION_CODE_BYTES, _NORMALIZATION_STACK_BYTES = 2500, 80
_MAX_AVR_FLASH_BYTES = 65536  # pgm_read_float takes a 16-bit address.

_STORAGE_MACROS = """\
/* On an AVR, PROGMEM keeps constants in flash, and pgm_read_* reads them. */
#ifdef __AVR__
#include <avr/pgmspace.h>
{error_directive}typedef float $_real;
#define $_FLASH PROGMEM
#define $_NUMBER(lvalue) pgm_read_float(&(lvalue))
#define $_COUNT(lvalue) ((int)pgm_read_word(&(lvalue)))
#define $_COMPARE strcmp_P
#else
typedef double $_real;
#define $_FLASH
#define $_NUMBER(lvalue) (lvalue)
#define $_COUNT(lvalue) (lvalue)
#define $_COMPARE strcmp
#endif
"""


def format_storage_macros(model: Model) -> str:
    """Return the macros that store and read constants, with an #error if an AVR cannot run them."""
    error = find_float32_error(model)
    if (flash_bytes := _estimate_flash_bytes(model)) > _MAX_AVR_FLASH_BYTES:
        error = f"This model needs {flash_bytes:,} bytes of flash, but an AVR can address 64 KB."
    return _STORAGE_MACROS.format(error_directive=f'#error "{error}"\n' if error else "")


def describe_memory_usage(model: Model) -> list[str]:
    """Return comment lines that state the stack, flash and RAM that `model` needs."""
    value_count = sum(get_buffer_sizes(model)) + len(model.classes)
    ram_bytes = 4 * value_count + get_max_string_size(model.classes) + _CALL_STACK_BYTES
    if source.get_normalized_grid(model):
        ram_bytes += _NORMALIZATION_STACK_BYTES
    return [
        f"Memory: its arrays take {8 * value_count:,} bytes of stack where a double has 8 bytes.",
        f"On an AVR it needs at most {_estimate_flash_bytes(model):,} bytes of flash "
        f"and {ram_bytes:,} bytes of RAM,",
        "besides your inputs and outputs. An Arduino Uno has 32,256 and 2,048.",
    ]


def get_buffer_sizes(model: Model) -> tuple[int, int]:
    """Return the lengths of the two buffers that layers alternate between, input buffer first.

    The second also holds a row or a column of the grid during normalization.
    """
    grid = source.get_normalized_grid(model) or ()
    return max(model.layers[::2]), max([*model.layers[1::2], *grid])


def list_categories(model: Model) -> list[str]:
    """Return the categories of all input columns, concatenated in column order."""
    return [category for column in model.signature.categories for category in column]


def get_max_string_size(strings: list[str]) -> int:
    """Return the size in bytes of the longest of `strings` in UTF-8, with its terminator."""
    return max((len(text.encode(errors="replace")) + 1 for text in strings), default=0)


def _estimate_flash_bytes(model: Model) -> int:
    layers = model.network.layers
    value_count = sum(layer.weights.size + len(layer.weights) for layer in layers)
    value_count += sum(map(np.size, source.get_encoding_arrays(model).values()))
    string_tables = model.classes, list_categories(model)
    string_bytes = sum(len(table) * get_max_string_size(table) for table in string_tables)
    code_bytes = _CODE_BYTES + _LAYER_CODE_BYTES * len(layers)
    if source.get_normalized_grid(model):
        code_bytes += _NORMALIZATION_CODE_BYTES
    return 4 * value_count + 2 * len(model.encoding.category_counts) + string_bytes + code_bytes
