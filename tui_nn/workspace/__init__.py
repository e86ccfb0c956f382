"""The open file: edits, undo, saving and training runs. Independent of the user interface."""
