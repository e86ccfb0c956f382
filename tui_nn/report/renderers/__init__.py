"""Blocks as text, Markdown and PNG."""
