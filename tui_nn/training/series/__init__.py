"""Training on windows of a series."""
