"""Bitmaps drawn with characters."""
