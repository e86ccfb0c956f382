"""Training on rows of inputs and targets."""
