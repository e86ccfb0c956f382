"""Delimited text, parsed into typed columns."""
