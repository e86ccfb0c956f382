"""The C header on a simulated Arduino Uno: linking, memory usage and predictions."""

import re
import subprocess

import numpy as np
import pytest

from tests.support.export_runners import (
    CASES,
    RAMP,
    SPECIAL_NAMES,
    assert_matches_model,
    format_c_rows,
    require_program,
    run_command,
    train_cached_model,
)
from tui_nn import Table, load, train
from tui_nn.export import export_model
from tui_nn.workspace import paths as paths_module

AVR_GCC_FLAGS = ["-mmcu=atmega328p", "-Os", "-Wall", "-Wextra", "-Werror"]
LANGUAGES = {"c": ["-std=c99", "-pedantic"], "c++": ["-std=gnu++11"]}  # Sketches are C++.

# Prints in hexadecimal the outputs and label of each row, and then the peak stack usage.
MAIN_TEMPLATE = """\
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include "net.h"
static const float rows[][net_INPUTS] PROGMEM = ROWS;
double x[net_INPUTS], y[net_OUTPUTS];
extern char __heap_start;
static void put_char(char c) { while (!(UCSR0A & 1 << UDRE0)) {} UDR0 = c; }
static void print_hex(const void *data, size_t size) {
    put_char('<');
    for (size_t i = 0; i < 2 * size; i++)
        put_char('a' + (((const unsigned char *)data)[i / 2] >> (i % 2 ? 0 : 4) & 15));
    put_char('>'), put_char('\\n');
}
int main(void) {
    volatile char *cursor;
    UCSR0B = 1 << TXEN0;
    for (cursor = &__heap_start; (size_t)cursor < SP; cursor++) *cursor = 0x5a;
    for (size_t r = 0; r < sizeof rows / sizeof *rows; r++) {
        const char *volatile label = NULL;
        memcpy_P(x, rows[r], sizeof x);
        CALLS
        print_hex(y, sizeof y), print_hex(label, label ? strlen(label) : 0);
    }
    for (cursor = &__heap_start; *cursor == 0x5a; cursor++) {}
    size_t depth = RAMEND - (size_t)cursor + 1;
    print_hex(&depth, sizeof depth);
    cli(); sleep_enable(); sleep_cpu();
}
"""


def link_firmware(directory, rows, calls, language):
    """Build main.elf, and return its flash and static RAM usage in bytes."""
    code = MAIN_TEMPLATE.replace("ROWS", format_c_rows(rows)).replace("CALLS", calls)
    (directory / "main.c").write_text(code, encoding="utf-8")
    flags = [*AVR_GCC_FLAGS, *LANGUAGES[language], "-x", language]
    run_command(directory, require_program("avr-gcc"), *flags, "main.c", "-o", "main.elf", "-lm")
    text, data, bss = map(
        int, run_command(directory, require_program("avr-size"), "main.elf").split()[6:9]
    )
    return np.array([text + data, data + bss])


def run_simulator(directory):
    command = [require_program("simavr"), "-m", "atmega328p", "-f", "16000000", "main.elf"]
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=60)
    digits = str.maketrans("abcdefghijklmnop", "0123456789abcdef")
    matches = re.findall(r"<([a-p]*)>", process.stdout + process.stderr)
    return [bytes.fromhex(text.translate(digits)) for text in matches]


def assert_runs_on_uno(model, rows, directory, language, calls=""):
    header = export_model(model, ".h", "net")
    (directory / "net.h").write_bytes(header)
    memory_match = re.search(r"([\d,]+) bytes of flash and ([\d,]+) bytes of RAM", header.decode())
    max_flash, max_ram = (int(group.replace(",", "")) for group in memory_match.groups())
    calls += "net_outputs(x, y);" + "label = net_label(x);" * bool(model.classes)
    baseline_size = link_firmware(directory, rows, "", language)
    total_size = link_firmware(directory, rows, calls, language)
    flash, static_ram = total_size - baseline_size
    assert total_size[0] <= 32256 and max_flash - 2500 < flash <= max_flash
    *lines, depth = run_simulator(directory)
    stack = int.from_bytes(depth, "little")
    assert total_size[1] + stack < 2048 and max_ram - 140 < static_ram + stack <= max_ram
    outputs = np.array([np.frombuffer(line, "<f4") for line in lines[::2]])
    assert_matches_model(model, rows, outputs, [line.decode() or None for line in lines[1::2]])


@pytest.mark.parametrize("language", LANGUAGES)
def test_example_shapes_model_runs_on_an_uno(language, tmp_path):
    shapes = load(paths_module.get_examples_directory() / "shapes.pkl")
    model = train(shapes)
    assert_runs_on_uno(model, model.prepare_inputs(shapes), tmp_path, language)


@pytest.mark.parametrize("case", [case for case in CASES if case[0] != "large grid"], ids=str)
def test_header_matches_model_within_stated_memory(case, tmp_path):
    model, rows = train_cached_model(*case)
    assert_runs_on_uno(model, rows, tmp_path, "c++")


def test_category_lookup_in_flash_returns_category_code(tmp_path):
    model, rows = train_cached_model("categories", "default", ())
    code = model.signature.categories[1].index(SPECIAL_NAMES[0])
    calls = r'x[1] = net_word(1, "a \"b\" \\");'
    assert_runs_on_uno(model, np.array([[rows[0, 0], code, 2]]), tmp_path, "c", calls)


@pytest.mark.parametrize(
    ("data", "hidden", "message"),
    [
        (Table(1.7e9 + RAMP, RAMP), 2, "vary too little"),
        (Table(RAMP, RAMP), (128, 128), "64 KB"),
    ],
)
def test_header_fails_to_compile_beyond_avr_precision_or_flash(data, hidden, message, tmp_path):
    (tmp_path / "net.h").write_bytes(export_model(train(data, epochs=1, hidden=hidden), ".h"))
    command = [
        require_program("avr-gcc"),
        "-mmcu=atmega2560",
        "-fsyntax-only",
        "-xc",
        tmp_path / "net.h",
    ]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode and message in process.stderr
