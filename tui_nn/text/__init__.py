"""Plain-text formatting of numbers, strings, columns, bitmaps and plots."""
