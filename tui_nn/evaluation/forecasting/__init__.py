"""Forecasts, their scores and their prediction intervals."""
