"""Training of a model from data and a recipe."""
