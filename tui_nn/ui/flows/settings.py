"""Selection of the recipe, or of an earlier run with its settings."""

from tui_nn.errors import UserError
from tui_nn.nn.recipe import TRAINING_OPTIONS
from tui_nn.ui.controller import Controller
from tui_nn.ui.dialogs.recipe import RecipeDialog
from tui_nn.ui.dialogs.runs import RunsDialog
from tui_nn.ui.flows import training


async def choose_recipe(controller: Controller) -> None:
    session = controller.session
    session.require_data("choose a recipe for", "Edit the file to change its recipe.")
    if options := await RecipeDialog(session.data.kind, session.options).wait_for_result():
        session.options = options
        controller.display.update_from_session()
        changed_labels = ", ".join(
            TRAINING_OPTIONS[name].label.lower() for name in options if name != "recipe"
        )
        overrides_text = f", with your {changed_labels}" if changed_labels else ""
        controller.notify_user(
            f"The recipe is {session.recipe.name}{overrides_text}. Press t to train.", "success"
        )


async def compare_runs(controller: Controller) -> None:
    session = controller.session
    if not session.runs:
        raise UserError("There are no runs to compare yet.", "Press t to train.")
    if run := await RunsDialog(session).wait_for_result():
        session.options = run.model.options
        session.select_run(run)
        controller.display.update_from_session()
        run_number = session.runs.index(run) + 1
        controller.notify_user(f"Run {run_number} is the model now, with its settings.", "success")
        await training.cache_model(controller, session, run)
