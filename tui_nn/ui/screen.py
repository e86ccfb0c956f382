"""The main screen: the top bar, the active view, the key bar and the global key bindings.

Flows and views are imported when they are first used. Loading them all would add a quarter to the
start (benchmarks/app.py).
"""

from typing import ClassVar, override

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import Screen

from tui_nn.formats.read_options import ReadOptions
from tui_nn.ui import keys
from tui_nn.ui.controller import Controller
from tui_nn.ui.keys import HintPriority, bind_key
from tui_nn.ui.tabs import Tab, get_tabs
from tui_nn.ui.views.base import View
from tui_nn.ui.widgets.bars import KeyBar, TopBar
from tui_nn.ui.widgets.canvas import CallbackPane
from tui_nn.ui.widgets.lines import Line, Span, render_placeholder

# One row short of 24, for tmux's status line.
MIN_TERMINAL_SIZE = (80, 23)


class MainScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key(
            "t", "train", "Train, or stop training", hint="train", hint_priority=HintPriority.COMMON
        ),
        bind_key("S", "train_with_next_seed", "Train from another seed"),
        bind_key("T", "continue_training", "Train on from the present weights"),
        bind_key(
            "r",
            "choose_recipe",
            "Choose the recipe and settings",
            hint="recipe",
            hint_priority=HintPriority.COMMON,
        ),
        bind_key("m", "compare_runs", "Compare runs, and go back to a model"),
        bind_key("g", "toggle_log_scale", "Switch the curve between log and linear"),
        bind_key("u", "undo", "Undo", hint="undo", hint_priority=HintPriority.SPARE),
        bind_key("U", "redo", "Redo"),
        bind_key(
            "tab",
            "cycle_focus(1)",
            "Go to the next pane",
            hint="pane",
            hint_priority=HintPriority.SPARE,
        ),
        bind_key("shift+tab", "cycle_focus(-1)"),
        bind_key("left_square_bracket", "cycle_tab(-1)", "Go to the previous view", "["),
        bind_key(
            "right_square_bracket",
            "cycle_tab(1)",
            "Go to the next view",
            "]",
            "view",
            HintPriority.TOP_BAR,
        ),
        bind_key(
            "o",
            "open_file",
            "Open or add a file, a model, an example, a new set",
            None,
            "open",
            HintPriority.TOP_BAR,
        ),
        bind_key(
            "w",
            "write_output",
            "Write the data, the model or a report",
            None,
            "write",
            HintPriority.TOP_BAR,
        ),
        bind_key("escape", "stop_job", "Stop what is running, or leave the playback", "esc"),
        bind_key(
            "question_mark,f1", "show_help", "Show the keys", "?", "help", HintPriority.ALWAYS
        ),
        bind_key("q", "app.quit", "Quit", hint="quit", hint_priority=HintPriority.ALWAYS),
    ]
    view: View
    tab: Tab

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self.controller = controller
        self.top_bar = TopBar()
        self.key_bar = KeyBar()
        self.notice: Span | None = None
        self._views_by_tab: dict[Tab, View] = {}
        self._size_warning = CallbackPane(self._draw_size_warning, id="too-small")

    @override
    def compose(self) -> ComposeResult:
        yield from (self.top_bar, self._create_view(self.tabs[0]), self.key_bar, self._size_warning)

    def on_mount(self) -> None:
        self._activate_view()

    @property
    def tabs(self) -> tuple[Tab, ...]:
        return get_tabs(self.controller.session)

    def update_from_session(self) -> None:
        document = self.controller.session.document
        save_status = ("saved", "muted") if document.is_saved_in_place else ("read only", "muted")
        if document.has_unsaved_edits:
            save_status = ("NOT SAVED, w saves", "bold error")
        tabs = [
            (tab.name, tab is self.tab, lambda tab=tab: self.call_later(self.switch_tab, tab))
            for tab in self.tabs
        ]
        self.top_bar.set_state(tabs, document.path.name, save_status)
        self.view.update_from_session()

    def show_progress(self) -> None:
        self.view.update_progress()

    def set_notice(self, notice: Span | None) -> None:
        self.notice = notice
        self.key_bar.show_notice(notice)

    async def switch_tab(self, tab: Tab) -> None:
        self.view.display = False
        if tab not in self._views_by_tab:
            await self.mount(view := self._create_view(tab), after=self.top_bar)
            if self._views_by_tab.get(tab) is not view:  # Another file was opened meanwhile.
                return
        self.tab, self.view = tab, self._views_by_tab[tab]
        self.view.display = True
        self._activate_view()

    async def show_first_view(self) -> None:
        await self.switch_tab(self.tabs[0])

    async def rebuild_views(self) -> None:
        """Replace all views with those of the controller's new session."""
        previous_views, self._views_by_tab = list(self._views_by_tab.values()), {}
        with self.app.batch_update():
            await self.show_first_view()
            await self.remove_children(previous_views)

    def read_initial_file(self, options: ReadOptions) -> None:
        from tui_nn.ui.flows import opening

        self.controller.start_flow(
            opening.open_initial_file(self.controller, options, self.app.exit)
        )

    def prompt_save_as(self) -> None:
        from tui_nn.ui.flows import saving

        self.controller.start_flow(saving.save_document_as(self.controller))

    def request_quit(self) -> None:
        from tui_nn.ui.flows import saving

        saving.request_quit(self.controller, self.app.screen, self.app.exit)

    def on_key(self, event: events.Key) -> None:
        """Report a letter that has no binding. Bound keys never reach this handler."""
        if not (letter := event.character or "").isalpha():
            return
        cause = "Is Caps Lock on? " if letter.isupper() else ""
        cause = cause if letter.isascii() else "Switch to a Latin layout. "
        self.controller.notify_user(f"{letter} does nothing here. {cause}F1 or ? lists the keys.")

    def action_train(self) -> None:
        from tui_nn.ui.flows import training

        training.toggle_training(self.controller)

    def action_train_with_next_seed(self) -> None:
        from tui_nn.ui.flows import training

        training.train_with_next_seed(self.controller)

    def action_continue_training(self) -> None:
        from tui_nn.ui.flows import training

        training.continue_training(self.controller)

    def action_choose_recipe(self) -> None:
        from tui_nn.ui.flows import settings

        self.controller.start_flow(settings.choose_recipe(self.controller))

    def action_compare_runs(self) -> None:
        from tui_nn.ui.flows import settings

        self.controller.start_flow(settings.compare_runs(self.controller))

    def action_open_file(self) -> None:
        from tui_nn.ui.flows import opening

        self.controller.start_flow(opening.choose_file(self.controller))

    def action_write_output(self) -> None:
        from tui_nn.ui.flows import writing

        self.controller.start_flow(writing.choose_output(self.controller))

    def action_show_help(self) -> None:
        from tui_nn.ui.dialogs.help import HelpDialog

        palette_binding = bind_key("ctrl+p", "", "Search the commands, or change the theme")
        binding_groups = {
            "In this view": keys.list_described_bindings(self.view.initial_focus_pane, self.view),
            "Everywhere": [*keys.list_described_bindings(self), palette_binding],
        }
        self.controller.start_flow(
            HelpDialog(self.tab.name, self.view.HELP_TEXT, binding_groups).wait_for_result()
        )

    def action_stop_job(self) -> None:
        session = self.controller.session
        session.jobs.stop_current()
        if session.snapshot_index is not None:
            session.snapshot_index = session.playback_token = None
            self.update_from_session()

    def action_toggle_log_scale(self) -> None:
        self.controller.session.is_log_scale ^= True
        self.update_from_session()

    def action_undo(self) -> None:
        if self.view.undo_last_change():
            return
        was_applied = self.controller.modify_document(self.controller.session.document.undo)
        self.controller.notify_success("Undone." if was_applied else "Nothing to undo.")

    def action_redo(self) -> None:
        was_applied = self.controller.modify_document(self.controller.session.document.redo)
        self.controller.notify_success("Redone." if was_applied else "Nothing to redo.")

    async def action_cycle_tab(self, offset: int) -> None:
        tabs = self.tabs
        await self.switch_tab(tabs[(tabs.index(self.tab) + offset) % len(tabs)])

    def action_cycle_focus(self, offset: int) -> None:
        if offset > 0:
            self.focus_next()
        else:
            self.focus_previous()

    def on_descendant_focus(self) -> None:
        self._show_hints()

    def on_resize(self, event: events.Resize) -> None:
        width, height = event.size
        self._size_warning.display = width < MIN_TERMINAL_SIZE[0] or height < MIN_TERMINAL_SIZE[1]
        self.set_notice(self.notice)

    def _create_view(self, tab: Tab) -> View:
        self.tab = tab
        self.view = self._views_by_tab[tab] = tab.load_view_class()(self.controller)
        self.view.update_from_session()
        return self.view

    def _activate_view(self) -> None:
        self.set_focus(self.view.initial_focus_pane)
        self.update_from_session()
        self._show_hints()

    def _show_hints(self) -> None:
        hints = keys.list_hints(self.focused or self.view)
        self.top_bar.set_hints(
            [binding for binding in hints if binding.hint_priority == HintPriority.TOP_BAR]
        )
        self.key_bar.set_hints(
            [binding for binding in hints if binding.hint_priority != HintPriority.TOP_BAR]
        )

    def _draw_size_warning(self, width: int, height: int) -> list[Line]:
        message = f"Too small: {width}×{height}.\ntui-nn needs 80×24.\nEnlarge the window; q quits."
        return render_placeholder(message, width, height)
