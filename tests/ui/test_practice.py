"""Practice mode in the Step view, and exercises that are entered or generated."""

import re

import pytest

from tests.support.app_driver import run_app
from tui_nn.errors import UserError
from tui_nn.explain import StepTracer
from tui_nn.explain.practice import Practice
from tui_nn.formats.step_toml import read_step_keys
from tui_nn.ui.widgets.operand_list import list_operands
from tui_nn.workspace import exercises, paths

FORM_FIELDS = {
    "Inputs": "1 0; 0 1",
    "Targets": "1; 0",
    "Hidden weights": "0.1 0.1",
    "Hidden biases": "0.1",
    "Output weights": "0.1",
    "Output biases": "0.1",
}


async def start_textbook_practice(driver):
    await driver.press("o", *"textbook-step", "enter")
    await driver.wait_for_text("c practise")
    await driver.press("c")
    await driver.wait_for_text("s1 = ?")
    return driver.app.screen.practice


@pytest.mark.slow
async def test_result_is_hidden_until_question_is_answered():
    async with run_app(None) as driver:
        practice = await start_textbook_practice(driver)
        displayed_numbers = set()
        while question := practice.question:
            await driver.press("?")
            await driver.wait_for_text(f"Hint: {question.name} =")
            displayed_numbers |= set(re.findall(r"\d\.\d+", driver.text))
            result = abs(float(question.equation.result.replace("−", "-")))
            if len(question.equation.result) > 6:  # A shorter result may equal an operand.
                assert not displayed_numbers & {f"{result:.{digits}g}" for digits in (3, 4, 6)}, (
                    question.name
                )
            await driver.submit_text(question.equation.result)
        await driver.wait_for_text("right: 25")
        await driver.press("enter")
        await driver.wait_for_text("Step 2 [forward]")
        await driver.press("escape")
        await driver.wait_for_text("Forward: h1")
        assert "Step 2" in driver.unwrapped_text


@pytest.mark.slow
async def test_mistake_is_diagnosed_and_carried_forward():
    async with run_app(None) as driver:
        practice = await start_textbook_practice(driver)
        await driver.submit_text("-0.24")
        await driver.wait_for_text("✗ s1 = -0.24, wrong: bias left out")
        assert "0.14" not in driver.unwrapped_text
        await driver.press("enter")
        await driver.wait_for_text("h1 = ?")
        await driver.submit_text("0.4403")
        await driver.wait_for_text("~ h1 = 0.4403, follows")
        await driver.submit_text("oops")
        assert "s2 = ?" in driver.unwrapped_text and "oops" in driver.unwrapped_text
        await driver.press("escape", "c")
        await driver.wait_for_text("practice: 3 of 25")
        await driver.submit_text("9")
        await driver.submit_text("0.31")
        await driver.press("?")
        assert "0.576" not in driver.unwrapped_text
        await driver.press("?")
        await driver.wait_for_text("0.576885")
        assert "h1 = 0.4403 w = 0.5" in driver.unwrapped_text
        while practice.question:
            await driver.press("?")
        for expected_text in ("put right: 1", "figure: 1", "wrong: 1", "shown: 22"):
            await driver.wait_for_text(expected_text)


async def test_imprecise_answer_can_be_retyped_or_carried_forward():
    async with run_app(None) as driver:
        practice = await start_textbook_practice(driver)
        await driver.submit_text("-0.14")
        await driver.submit_text("0.5")
        await driver.wait_for_text("≈ h1 = 0.5, imprecise")
        assert (
            "Give at least 2 decimals." in driver.unwrapped_text
            and "h1 = ?" in driver.unwrapped_text
        )
        await driver.submit_text("0.465")
        await driver.wait_for_text("✓ h1 = 0.465, right")
        while practice.question.name != "w(h1→y1)":
            practice.submit_answer(practice.question.equation.result)
        await driver.submit_text("0.5")
        await driver.wait_for_text("w(h1→y1) = 0.5, imprecise: weight")
        await driver.press("enter")
        while practice.question:
            await driver.press("?")
        await driver.wait_for_text("imprecise: 1")


@pytest.mark.parametrize("recipe", ["default", "classic", "textbook"])
@pytest.mark.slow
async def test_large_network_has_limited_question_count(samples, recipe):
    async with run_app(samples / "shapes.pkl", recipe=recipe) as driver:
        await driver.press("[", "c")
        await driver.wait_for_text("The network is large")
        practice = driver.app.screen.practice
        assert 10 < len(practice.questions) < 80
        while question := practice.question:
            assert "None" not in str(list_operands(practice, question.equation))
            practice.submit_answer(question.equation.result)
            assert question.outcome == "right", question.name


def test_softmax_asks_for_every_sum_before_an_output():
    keys = {"inputs": [1], "targets": [1, 0], "weights": [[[0.3], [0.2]]], "output": "softmax"}
    practice = Practice(StepTracer.from_step_file(exercises.save_exercise(keys)).trace_step())
    assert [question.name for question in practice.questions[:4]] == ["z1", "z2", "y1", "y2"]


@pytest.mark.slow
async def test_entered_exercise_is_saved_and_steps_through_its_samples():
    async with run_app(None) as driver:
        await driver.press("o", *"type in", "enter")
        await driver.wait_for_text("Inputs: the field has no numbers")
        for text in [*FORM_FIELDS.values(), "0.3", "0.9"]:
            await driver.press(*text, "down")
        await driver.wait_for_text("A 2-1-1 network and 2 samples")
        await driver.press("down", "down", "down", "right", "enter")
        await driver.wait_for_text("s1 = ?")
        tracer = StepTracer.from_step_file(paths.get_exercises_directory() / "exercise-1.toml")
        tracer.trace_step()
        assert tracer.trace_step().layers[-1].parameters_after[0, 0] == pytest.approx(
            0.113474, abs=1e-6
        )
        await driver.press("escape", *["space"] * 4)
        await driver.wait_for_text(tracer.title)
        assert tracer.sign_convention in driver.unwrapped_text
        assert read_step_keys(driver.session.step_file_path)["sign"] == "target-minus-output"


@pytest.mark.slow
async def test_exercise_form_copies_open_exercise_without_overwriting_existing_file(tmp_path):
    (existing_path := tmp_path / "taken.toml").write_text("mine")
    async with run_app(None) as driver:
        await driver.press("o", *"lab-step", "enter")
        await driver.wait_for_text("e exercise")
        original_keys = read_step_keys(driver.session.step_file_path)
        await driver.press("e")
        await driver.wait_for_text("A 3-5-1 network")
        await driver.press("up")
        await driver.paste(str(existing_path))
        await driver.press("enter")
        await driver.wait_for_text("exists already")
        await driver.press("escape")
        await driver.wait_for_text("not saved")
        await driver.submit_text(str(tmp_path / "new"))
        await driver.wait_for_text("s1 = ?")
    assert existing_path.read_text() == "mine"
    assert read_step_keys(tmp_path / "new.toml") == original_keys


async def test_generated_exercises_open_in_practice_mode_and_are_listed():
    async with run_app(None) as driver:
        for _ in range(2):
            await driver.press("o", *"fresh", "enter")
            await driver.wait_for_text("s1 = ?")
            await driver.press("escape")
        await driver.press("o", *"your exercise")
        assert (
            "exercise-1.toml" in driver.unwrapped_text
            and len(exercises.list_saved_exercises()) == 2
        )


@pytest.mark.parametrize(
    ("label", "text", "expected_message"),
    [
        ("Inputs", "1 0; 1", "Inputs, sample 2: 1 number, not 2"),
        ("Inputs", "0,6 0,9; 1", "Inputs, sample 2: 1 number, not 2"),
        ("Targets", "1", "Targets: 1 sample, not 2"),
        ("Hidden weights", "0.1 nan", "nan is not a number"),
        ("Hidden biases", "1 | 2", "Hidden biases: 2 layers, not 1"),
        ("Output weights", "1 2", "one for each hidden unit"),
    ],
)
def test_invalid_form_field_is_named_in_error(label, text, expected_message):
    with pytest.raises(UserError, match=expected_message):
        exercises.parse_field_texts(FORM_FIELDS | {label: text})


def test_form_round_trips_deep_network_with_missing_biases():
    lines = FORM_FIELDS | {"Hidden weights": "1 2; 3 4 | 5 6", "Hidden biases": " | 0.5"}
    assert exercises.format_field_texts(exercises.parse_field_texts(lines)) == lines
