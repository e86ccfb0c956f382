"""Readers and writers for tui-nn's native file formats, which need no format detection."""
