"""Every result that the app shows or writes belongs to the request that asked for it."""

import asyncio
import csv
import random
import shlex
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import tui_nn
from tests.support.app_driver import run_app
from tui_nn.cli import main
from tui_nn.ui.worker.client import WorkerProcess
from tui_nn.workspace import model_cache

pytestmark = pytest.mark.slow
ENDLESS_EPOCHS = 1_000_000
FILE_NAMES = ["shapes.pkl", "xor.csv", "lab-series.csv"]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, samples, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in FILE_NAMES:
        shutil.copy(samples / name, f"my-{name}")


@pytest.mark.parametrize("interruption", ["cancellation", "callback error"])
async def test_interrupted_request_does_not_leak_replies_into_the_next(interruption):
    process, data = WorkerProcess(), tui_nn.load("my-xor.csv")

    def on_progress(progress):
        if interruption == "callback error":
            raise KeyError(interruption)
        task.cancel()

    try:
        work = partial(model_cache.train_model, data, {"hidden": 7, "epochs": ENDLESS_EPOCHS})
        task = asyncio.create_task(process.run_job(work, on_progress))
        with pytest.raises((KeyError, asyncio.CancelledError)):
            await task
        architectures = set()
        work = partial(model_cache.train_model, data, {"hidden": 11, "epochs": 5})
        run = await process.run_job(work, lambda progress: architectures.add(progress.architecture))
        assert (run.model.architecture, architectures) == ("2-11-1", {"2-11-1"})
    finally:
        await process.close()


async def open_file(driver, name):
    previous_session = driver.session
    await driver.press("o")
    await driver.paste(str(Path(name).absolute()))
    await driver.press("enter")
    await driver.wait_until(
        lambda: driver.session is not previous_session and f"{name} ·" in driver.unwrapped_text
    )


async def start_endless_training(driver, **options):
    driver.session.options = {"epochs": ENDLESS_EPOCHS, "recipe": "textbook", **options}
    await driver.press("t")
    await driver.wait_until(lambda: driver.session.live_model and driver.session.job.errors)


async def request_output(driver, search_text, output_name, prompt_count=0):
    await driver.press("w")
    await driver.paste(search_text)
    await driver.press("enter", *["enter"] * prompt_count)
    await driver.submit_text(output_name)


def read_final_weights(report_directory):
    with Path(report_directory, "weights-end.csv").open(encoding="utf-8-sig") as file:
        return sorted(float(row[-1]) for row in list(csv.reader(file))[1:])


def assert_report_describes(report_directory, model):
    assert read_final_weights(report_directory) == pytest.approx(sorted(model.network.parameters))
    page = Path(report_directory, "report.md").read_text()
    assert (
        f"{model.architecture} network, {model.config.name} recipe: {len(model.errors):,} epoch"
        in page
    )


def read_report_command(report_directory):
    lines = Path(report_directory, "report.md").read_text().splitlines()
    return shlex.split(next(line for line in lines if line.startswith("tui-nn report")))[1:]


@pytest.mark.parametrize("other_name", FILE_NAMES)
async def test_opening_a_file_during_training_discards_that_training(other_name):
    async with run_app(Path("my-xor.csv")) as driver:
        await start_endless_training(driver)
        await open_file(driver, f"my-{other_name}")
        assert not driver.session.job and not driver.session.displayed_model
        for hidden_count in (3, 7, 11):
            driver.session.options = {"hidden": hidden_count, "epochs": 3}
            await driver.train()
            assert driver.session.model.layers[1] == hidden_count


async def test_export_requested_during_training_writes_the_resulting_model():
    async with run_app(Path("my-xor.csv"), hidden=7, epochs=3) as driver:
        await driver.train()
        await start_endless_training(driver, hidden=11)
        await request_output(driver, ".json", "out.json")
        await driver.press("escape")
        await driver.wait_for_text("Wrote out.json")
    assert tui_nn.load_model("out.json").architecture == "2-11-1"


async def test_continuing_right_after_a_stop_starts_from_the_stopped_model():
    async with run_app(Path("my-xor.csv")) as driver:
        await start_endless_training(driver)
        driver.app.main_screen.action_train()
        driver.session.options = {"recipe": "textbook", "epochs": 3}
        driver.app.main_screen.action_continue_training()
        await driver.wait_until(lambda: len(driver.session.runs) == 2)
        stopped_model, continued_model = (run.model for run in driver.session.runs)
        assert continued_model.errors[:-3] == stopped_model.errors


async def test_settings_changed_during_training_do_not_count_as_trained():
    async with run_app(Path("my-xor.csv")) as driver:
        await start_endless_training(driver)
        driver.session.options = {"hidden": 5}
        await driver.press("t")
        await driver.wait_until(lambda: driver.session.run)
        assert not driver.session.is_current


class AppStateMachine:
    """Performs user actions, and tracks the model that each must lead to without the worker."""

    def __init__(self, driver, seed):
        self.driver, self.random = driver, random.Random(seed)
        self.expected_model = None
        self.running_options = None  # Of an endless training
        self.output_count = 0

    async def open_random_file(self):
        await open_file(self.driver, f"my-{self.random.choice(FILE_NAMES)}")
        self.running_options, self.expected_model = None, self.driver.session.model

    async def train_model(self):
        await self.stop_training()
        self.driver.session.options = options = self._choose_options() | {"epochs": 3}
        await self.driver.train()
        self.expected_model = model_cache.train_model(self.driver.data, options).model

    async def start_training(self):
        await self.stop_training()
        self.running_options = self._choose_options()
        await start_endless_training(self.driver, **self.running_options)

    async def stop_training(self, keys="t"):
        if options := self.running_options:
            run_count = len(self.driver.session.runs)
            await self.driver.press(*keys)
            await self.driver.wait_until(lambda: len(self.driver.session.runs) > run_count)
            self.running_options, self.expected_model = None, self.driver.session.model
            assert self.expected_model.layers[1] == options["hidden"]
            assert self.expected_model.config.seed == options["seed"]
            self.driver.session.options = options | {"epochs": 3}

    async def resume_training(self):
        await self.stop_training()
        if not self.expected_model:
            return
        session, run_count = self.driver.session, len(self.driver.session.runs)
        session.options = self.expected_model.options | {"epochs": 2}
        await self.driver.press("T")
        await self.driver.wait_until(lambda: len(session.runs) > run_count)
        start_model = self.expected_model
        self.expected_model = model_cache.train_model(
            session.data, session.options, start=start_model
        ).model

    async def evaluate_model(self):
        if self.driver.data.is_ordered:
            return
        self.driver.session.options = self.driver.session.options | {"epochs": 3}
        await self.driver.press("]")
        await self.stop_training(keys="v")
        view = self.driver.app.main_screen.view
        await self.driver.wait_until(lambda: view.score and not self.driver.session.job)
        assert view.score.data.fingerprint == self.driver.data.fingerprint
        await self.driver.press("[")

    async def add_row(self):
        row_count, kind = len(self.driver.data), self.driver.data.kind
        if kind == "patterns":
            await self.driver.press("space", "right", "0", "enter")
        else:
            await self.driver.paste("1 1 0" if kind == "table" else "3.5")
        await self.driver.wait_until(lambda: len(self.driver.data) == row_count + 1)

    async def export_model(self):
        if name := await self._write_output(".json", ".json"):
            assert_same_weights(tui_nn.load_model(name), self.expected_model)

    async def write_report(self):
        if name := await self._write_output("report", "", prompt_count=1):
            assert_report_describes(name, self.expected_model)

    async def _write_output(self, search_text, suffix, prompt_count=0):
        if not (self.expected_model or self.running_options):
            return None
        self.output_count += 1
        name = f"out{self.output_count}{suffix}"
        await request_output(self.driver, search_text, name, prompt_count)
        await self.stop_training()
        await self.driver.wait_for_text(f"Wrote {name}")
        return name

    def _choose_options(self):
        hidden_count, seed = self.random.randint(2, 12), self.random.randrange(100)
        options = {"recipe": "textbook", "hidden": hidden_count, "seed": seed}
        return options | ({"holdout": 0, "window": 3} if self.driver.data.is_ordered else {})


def assert_same_weights(model, expected_model):
    assert (
        model.architecture == expected_model.architecture and model.errors == expected_model.errors
    )
    assert np.array_equal(model.network.parameters, expected_model.network.parameters)


@pytest.mark.parametrize("seed", range(3))
async def test_actions_in_random_order_show_and_write_the_requested_model(seed):
    actions = [
        "open_random_file",
        "train_model",
        "start_training",
        "stop_training",
        "resume_training",
        "evaluate_model",
        "add_row",
        "export_model",
    ] * 3
    actions += ["start_training", "start_training", "write_report"]
    async with run_app(Path(f"my-{FILE_NAMES[seed % 3]}")) as driver:
        machine = AppStateMachine(driver, seed)
        machine.random.shuffle(actions)
        for action in actions:
            print(action)  # Shown on failure
            await getattr(machine, action)()
            assert driver.app.is_running
            if machine.expected_model:
                assert_same_weights(driver.session.model, machine.expected_model)
            else:
                assert driver.session.model is None
            if machine.running_options:
                assert driver.session.displayed_model.layers[1] == machine.running_options["hidden"]


async def prepare_continued_model(driver):
    await driver.press("T")
    await driver.wait_until(lambda: len(driver.session.runs) == 2)


async def prepare_earlier_model(driver):
    driver.session.options = {"hidden": 9, "epochs": 4}
    await driver.train()
    await driver.press("m", "up", "enter")
    await driver.wait_for_text("Run 1 is the model now")


async def prepare_changed_settings(driver):
    driver.session.options = {"hidden": 9, "epochs": 4}


async def prepare_loaded_model(driver):
    other_data = driver.data.take(range(len(driver.data) - 1))
    model_cache.train_model(other_data, {"hidden": 6, "epochs": 4}).model.save("other.json")
    await driver.press("o", *"other.json", "enter")
    await driver.wait_for_text("other.json is the model now")


async def prepare_new_class(driver):
    await driver.press("space", "n", *"dot", "enter", "enter")
    await driver.wait_until(lambda: driver.session.is_stale)


REPORT_CASES = [
    ("xor.csv", prepare_continued_model, True),
    ("lab-series.csv", prepare_continued_model, True),
    ("xor.csv", prepare_earlier_model, False),
    ("xor.csv", prepare_changed_settings, False),
    ("xor.csv", prepare_loaded_model, True),
    ("lab-series.csv", prepare_loaded_model, True),
    ("shapes.pkl", prepare_new_class, True),
]


@pytest.mark.parametrize(("name", "prepare_model", "needs_model_file"), REPORT_CASES)
async def test_report_describes_the_model_on_screen(name, prepare_model, needs_model_file):
    async with run_app(Path(f"my-{name}"), hidden=3, epochs=5) as driver:
        await driver.train()
        await prepare_model(driver)
        await request_output(driver, "report", "lab", prompt_count=1)
        await driver.wait_for_text("Wrote lab")
        assert_report_describes("lab", driver.session.model)
    command = read_report_command("lab")
    assert ("--model" in command) == needs_model_file
    assert Path("lab/trained-model.json").exists() == needs_model_file
    paths = [path for path in Path("lab").iterdir() if path.suffix != ".json"]
    expected_contents = [path.read_bytes() for path in paths]
    assert main(command) == 0
    assert [path.read_bytes() for path in paths] == expected_contents
