"""Training on labelled grids."""
