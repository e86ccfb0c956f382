"""Series and helpers for forecast tests."""

import numpy as np

from tests.support.paths import SAMPLES
from tui_nn import Series, train
from tui_nn.evaluation.forecasting.forecast import make_forecast

SEASONAL = np.loadtxt(SAMPLES / "seasonal.csv", skiprows=1)


def train_and_forecast(values, recipe="default", ahead=5, **options):
    """Train `recipe` on `values`, and return its forecast of `ahead` values."""
    series = Series(values)
    return make_forecast(train(series, recipe, **options), series, ahead)


def make_noise(count, seed=0):
    """Return `count` standard normal values."""
    return np.random.default_rng(seed).normal(size=count)
