"""Patterns: rows of cells, text art and images."""
