"""Interactions that span several dialogs: opening, saving, exporting and choosing settings."""
