"""Two windows on one file, in any order of edits, undoing, training and restarting.

Each edit is chosen from what its window last saw. The oracle knows rows by numbers that are never
used twice, and classes by tokens, and applies the edit to those.
"""

import tempfile
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

import tui_nn
from tui_nn import Patterns, Series, Table
from tui_nn.formats.read_options import ReadOptions
from tui_nn.workspace import edits, model_cache
from tui_nn.workspace.revision import EditConflictError
from tui_nn.workspace.session import Session

WINDOW, CHOICE, NAME = st.integers(0, 1), st.integers(0, 9), st.sampled_from("abcd")
SETTINGS = settings(max_examples=60, stateful_step_count=30)


@dataclass
class ExpectedState:
    rows: dict = field(default_factory=dict)  # Number: its class's token, or None
    names: dict = field(default_factory=dict)  # Token: name

    def resolve_token(self, token, name):
        """Return the token of the class, matched by `name` or recreated if it was removed."""
        if token is not None and token not in self.names:
            token = next((t for t, class_name in self.names.items() if class_name == name), token)
            self.names[token] = name
        return token

    def apply(self, change):
        """Apply `change`, and return its inverse."""
        match change:
            case ("put", number, token, name):
                previous_value = self.rows.get(number, "absent")
                undo = (
                    ("drop", number)
                    if previous_value == "absent"
                    else ("put", number, previous_value, self.names.get(previous_value))
                )
                self.rows[number] = self.resolve_token(token, name)
                return undo
            case ("drop", number):
                token = self.rows.pop(number)
                return "put", number, token, self.names.get(token)
            case ("rename", token, visible_states, name):
                token = self.resolve_token(token, visible_states)
                assert self.names[token] == visible_states
                self.names[token] = name
                return "rename", token, name, visible_states
            case ("remove", token, visible_states):
                token = self.resolve_token(token, visible_states)
                members = [number for number, row_token in self.rows.items() if row_token == token]
                self.rows |= dict.fromkeys(members)
                return "bring back", token, self.names.pop(token), members
            case ("bring back", token, name, members):
                self.rows |= dict.fromkeys(members, self.resolve_token(token, name))
                return "all", [("put", number, None, None) for number in members]
            case ("all", changes):
                return "all", [self.apply(step) for step in changes][::-1]


class TwoWindowMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.temporary_directory = tempfile.TemporaryDirectory()
        self.path = Path(self.temporary_directory.name) / "data"
        self.row_numbers = count(1)
        self.expected_state = self.create_file()
        self.windows, self.visible_states, self.undo_stacks = (
            [None, None],
            [None, None],
            [None, None],
        )
        for window in (0, 1):
            self.restart_window(window)

    def teardown(self):
        self.temporary_directory.cleanup()

    @rule(window=WINDOW)
    def restart_window(self, window):
        self.windows[window] = Session.open(self.path, ReadOptions(), {})
        self.visible_states[window], self.undo_stacks[window] = (
            deepcopy(self.expected_state),
            {"undo": [], "redo": []},
        )

    @rule(window=WINDOW)
    def reload_window(self, window):
        self.windows[window].document.reload_if_changed()
        self.visible_states[window] = deepcopy(self.expected_state)

    @rule(window=WINDOW, direction=st.sampled_from(["undo", "undo", "redo"]))
    def undo_or_redo(self, window, direction):
        if self.undo_stacks[window][direction]:
            change, other = (
                self.undo_stacks[window][direction].pop(),
                "redo" if direction == "undo" else "undo",
            )
            self.try_edit(window, getattr(self.windows[window].document, direction), change, other)

    def apply_edit(self, window, apply_edit, change):
        is_fresh = self.visible_states[window] == self.expected_state and not self.is_behind(window)
        if self.try_edit(
            window, lambda: self.windows[window].document.apply_edit(apply_edit), change, "undo"
        ):
            self.undo_stacks[window]["redo"].clear()
        else:
            assert not is_fresh

    def is_behind(self, window):
        return tui_nn.load(self.path).compute_row_digests().tolist() != self.digests

    def try_edit(self, window, action, change, stack):
        before = self.path.read_bytes()
        try:
            action()
        except EditConflictError:
            assert self.path.read_bytes() == before
            return False
        else:
            self.undo_stacks[window][stack].append(self.expected_state.apply(change))
            return True
        finally:
            self.drop_removed_classes()
            self.visible_states[window] = deepcopy(self.expected_state)

    def drop_removed_classes(self):
        pass

    def select_row(self, window, choice):
        document = self.windows[window].document
        self.digests = document.data.compute_row_digests().tolist()
        index = choice % max(1, len(document.data))
        if len(document.data):
            return document.get_row_ids([index]), self.get_row_numbers(document.data)[index]
        return None, None

    @rule(window=WINDOW, choice=CHOICE)
    def delete_row(self, window, choice):
        ids, number = self.select_row(window, choice)
        if number:
            self.apply_edit(window, (edits.RemoveRows(ids),), ("drop", number))

    @invariant()
    def check_file_has_expected_rows(self):
        assert sorted(self.get_row_numbers(tui_nn.load(self.path))) == sorted(
            self.expected_state.rows
        )


class PatternsMachine(TwoWindowMachine):
    def create_file(self):
        self.path = self.path.with_suffix(".pkl")
        self.model_tokens = [None, None]  # The tokens of each window's model
        self.cached_model_tokens = None
        row_numbers = [next(self.row_numbers) for _ in "abc"]
        tui_nn.save(Patterns([self.make_cells(n) for n in row_numbers], "abc"), self.path)
        return ExpectedState(
            dict(zip(row_numbers, "ABC", strict=True)), dict(zip("ABC", "abc", strict=True))
        )

    def make_cells(self, number):
        return np.array([[number >> bit & 1 for bit in range(9)]])

    def get_row_numbers(self, data):
        return (data.rows.astype(int) << np.arange(9)).sum(axis=1).tolist()

    def drop_removed_classes(self):
        classes = tui_nn.load(self.path).classes  # Undoing gives up the classes that it empties.
        self.expected_state.names = {
            t: name for t, name in self.expected_state.names.items() if name in classes
        }

    def select_class(self, window, name):
        self.select_row(window, 0)
        tokens = {
            class_name: token for token, class_name in self.visible_states[window].names.items()
        }
        return self.windows[window].data.get_label_by_name(name), tokens.get(name)

    @rule(window=WINDOW)
    def restart_window(self, window):
        super().restart_window(window)
        self.model_tokens[window] = self.cached_model_tokens

    @rule(window=WINDOW, name=NAME)
    def store_sample(self, window, name):
        (label, token), number = self.select_class(window, name), next(self.row_numbers)
        change = "put", number, token or -number, name
        self.apply_edit(window, edits.make_store_edit(self.make_cells(number), label), change)

    @rule(window=WINDOW, choice=CHOICE, name=NAME)
    def relabel_sample(self, window, choice, name):
        (label, token), (ids, number) = (
            self.select_class(window, name),
            self.select_row(window, choice),
        )
        if number:
            change = "put", number, token or -next(self.row_numbers), name
            self.apply_edit(window, (edits.RelabelRows(ids, label),), change)

    @rule(window=WINDOW, previous_value=NAME, new=NAME)
    def rename_class(self, window, previous_value, new):
        label, token = self.select_class(window, previous_value)
        if token and new not in self.windows[window].data.classes:
            self.apply_edit(
                window, (edits.RenameClass(label, new),), ("rename", token, previous_value, new)
            )

    @rule(window=WINDOW, name=NAME)
    def remove_class(self, window, name):
        label, token = self.select_class(window, name)
        if token:
            self.apply_edit(window, (edits.RemoveClass(label),), ("remove", token, name))

    @rule(window=WINDOW)
    def train(self, window):
        session = self.windows[window]
        if len(session.data.drop_unlabelled().classes) > 1:
            session.select_run(
                model_cache.train_model(session.data, {"recipe": "textbook", "epochs": 1}, None)
            )
            model_cache.save_cached_model(session.run.model, self.path)
            tokens = {name: token for token, name in self.visible_states[window].names.items()}
            self.cached_model_tokens = self.model_tokens[window] = [
                tokens[name] for name in session.model.classes
            ]

    @invariant()
    def check_sample_labels(self):
        data = tui_nn.load(self.path)
        labels = dict(zip(self.get_row_numbers(data), data.labels, strict=True))
        assert labels == {
            n: self.expected_state.names.get(token) for n, token in self.expected_state.rows.items()
        }

    @invariant()
    def check_models_use_current_class_names(self):
        for session, tokens, visible_states in zip(
            self.windows, self.model_tokens, self.visible_states, strict=True
        ):
            for token, name in zip(
                tokens or (), session.model.classes if tokens else (), strict=True
            ):
                assert name == visible_states.names.get(token, name)


class SeriesMachine(TwoWindowMachine):
    def create_file(self):
        self.path = self.path.with_suffix(".csv")
        row_numbers = [next(self.row_numbers) for _ in range(4)]
        tui_nn.save(self.make_rows(row_numbers), self.path)
        return ExpectedState(dict.fromkeys(row_numbers))

    def make_rows(self, row_numbers):
        return Series(row_numbers)

    def get_row_numbers(self, data):
        return data.values.tolist()

    def try_edit(self, *arguments):
        """Also check that the remaining rows keep their order."""
        before = self.get_row_numbers(tui_nn.load(self.path))
        outcome = super().try_edit(*arguments)
        after = self.get_row_numbers(tui_nn.load(self.path))
        assert [n for n in before if n in after] == [n for n in after if n in before]
        return outcome

    @rule(window=WINDOW, choice=CHOICE, at_end=st.booleans())
    def insert_row(self, window, choice, at_end):
        ids, number = self.select_row(window, choice)[0], next(self.row_numbers)
        apply_edit = edits.make_add_edit(
            self.make_rows([number]), self.windows[window].data, None if at_end else ids
        )
        self.apply_edit(window, apply_edit, ("put", number, None, None))

    @rule(window=WINDOW, choice=CHOICE)
    def change_row(self, window, choice):
        (ids, previous_value), new = self.select_row(window, choice), next(self.row_numbers)
        if previous_value:
            change = "all", [("drop", previous_value), ("put", new, None, None)]
            self.apply_edit(window, edits.make_change_edit(ids, self.make_rows([new])), change)


class TableMachine(SeriesMachine):
    def make_rows(self, row_numbers):
        return Table(np.array(row_numbers)[:, None], ["same"] * len(row_numbers))

    def get_row_numbers(self, data):
        return data.inputs[:, 0].tolist()


TestDrawings, TestValues, TestRows = (
    PatternsMachine.TestCase,
    SeriesMachine.TestCase,
    TableMachine.TestCase,
)
TestDrawings.settings = SETTINGS
TestValues.settings = TestRows.settings = settings(SETTINGS, max_examples=20)
