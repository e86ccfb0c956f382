"""The neural network engine. It depends only on numpy, and not on the kind of data."""
