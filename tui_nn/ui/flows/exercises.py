"""Creation of a random or typed exercise, which is then opened in practice mode."""

import random
from pathlib import Path

from tui_nn.explain.exercises import generate_exercise
from tui_nn.formats.step_toml import read_step_keys
from tui_nn.ui.controller import Controller
from tui_nn.ui.dialogs.exercise import ExerciseDialog
from tui_nn.ui.flows.saving import confirm_close
from tui_nn.workspace import exercises


async def create_random_exercise(controller: Controller) -> None:
    if await confirm_close(controller):
        await _open_for_practice(
            controller, exercises.save_exercise(generate_exercise(seed=random.randrange(100_000)))
        )


async def prompt_for_exercise(controller: Controller) -> None:
    """Show the exercise form, prefilled from the open step file, and open the result."""
    step_path = controller.session.step_file_path
    keys = read_step_keys(step_path) if step_path else {}
    if await confirm_close(controller) and (path := await ExerciseDialog(keys).wait_for_result()):
        await _open_for_practice(controller, path)


async def _open_for_practice(controller: Controller, path: Path) -> None:
    await controller.set_session(exercises.PracticeSession(path, {}))
