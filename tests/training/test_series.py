from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.paths import SAMPLES
from tui_nn import Series, UserError, load_model, train
from tui_nn.evaluation.forecasting.forecast import make_forecast
from tui_nn.evaluation.forecasting.intervals import predict_future_values
from tui_nn.nn.recipe import RECIPES, make_recipe
from tui_nn.training.fit import fit
from tui_nn.training.progress import JobStoppedError
from tui_nn.training.series.seasonality import find_period

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:Set aside")

LAB = np.loadtxt(SAMPLES / "lab-series.csv", skiprows=1)
SEASONAL = np.loadtxt(SAMPLES / "seasonal.csv", skiprows=1)
TIME = np.arange(60.0)


def train_and_forecast(values, recipe="default", ahead=5, **options):
    series = Series(values)
    return make_forecast(train(series, recipe, **options), series, ahead)


def make_noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


def test_lab_gives_its_published_error():
    result = train_and_forecast(LAB, "lab")
    assert (result.window, result.holdout, len(result.fitted)) == (3, 2, 12)
    assert 0.2 < result.mae_all < 0.275
    assert result.mae_all == pytest.approx((10 * result.mae_trained + 2 * result.mae) / 12)


def test_the_seasonal_example_beats_both_baselines():
    result = train_and_forecast(SEASONAL)
    assert (result.period, result.holdout) == (12, 36)
    assert result.baselines == pytest.approx(
        {
            "last_value": np.abs(SEASONAL[-36:] - SEASONAL[-37:-1]).mean(),
            "seasonal": np.abs(SEASONAL[-36:] - SEASONAL[-48:-12]).mean(),
            "linear": result.baselines["linear"],
        }
    )
    assert result.mae == pytest.approx(np.abs(result.predictions - SEASONAL[-36:]).mean())
    assert result.mae < 0.7 * result.baselines["seasonal"]
    assert result.verdict == (
        "The forecast beats repeating the last value and the last season. "
        "The autoregression does the work; the network adds nothing."
    )


@pytest.mark.parametrize("recipe", ["textbook", "classic"])
def test_sigmoid_recipes_scale_the_values(recipe):
    result = train_and_forecast(
        1000 * np.sin(TIME * np.pi / 3) - 5000 + 20 * make_noise(60), recipe, epochs=300
    )
    assert result.window == 6
    assert result.mae < 0.3 * result.baselines["last_value"]


@pytest.mark.parametrize("recipe", [name for name in RECIPES if name != "perceptron"])
def test_holdout_values_do_not_affect_validation_model(recipe):
    values = SEASONAL / 30
    changed = np.r_[values[:-36], [0, 9.9, 0.1] * 12]
    models = [train(Series(v), recipe, holdout=36, epochs=20) for v in (values, changed)]
    original_model, changed_model = (model.validation_model for model in models)
    assert (
        original_model.config == changed_model.config
        and original_model.errors == changed_model.errors
    )
    assert (original_model.network.parameters == changed_model.network.parameters).all()
    np.testing.assert_equal(vars(original_model.encoding), vars(changed_model.encoding))
    first, second = map(make_forecast, models, (Series(values), Series(changed)), strict=False)
    assert (first.window, first.period) == (second.window, second.period)
    assert (first.fitted[:-35] == second.fitted[:-35]).all()
    assert not np.array_equal(*(model.network.parameters for model in models))


def test_a_saved_model_forecasts_the_same(tmp_path):
    series = Series(SEASONAL)
    model = train(series)
    model.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    np.testing.assert_equal(vars(make_forecast(loaded, series)), vars(make_forecast(model, series)))
    assert predict_future_values(loaded, series, 1) == model.predict(SEASONAL[-model.layers[0] :])


@pytest.mark.parametrize(
    "values",
    [
        np.zeros(30),
        np.full(30, 0.1),
        np.full(30, -1e300),
        np.arange(1, 11),
        50 - 3 * TIME,
        TIME[:20] ** 2,
        2 ** TIME[:15],
        0.5 ** TIME[:30],
        np.sin(TIME / 3),
        TIME % 7 + TIME / 5,
        [1, 2, 3] * 6,
    ],
)
def test_deterministic_series_is_forecast_exactly(values):
    expected = pytest.approx(values[-5:], rel=1e-6, abs=1e-9 * np.abs(values[-5:]).max())
    assert train_and_forecast(values[:-5]).ahead == expected


@pytest.mark.parametrize(("size", "level"), [(1e-300, 0), (1e300, 0), (-1, 0), (1, 1e10)])
def test_forecast_error_is_invariant_to_scale_and_offset(size, level):
    values = np.sin(TIME * np.pi / 2) + 0.1 * make_noise(60)
    assert train_and_forecast(values * size + level).mae / abs(size) == pytest.approx(
        train_and_forecast(values).mae, rel=0.05
    )


@pytest.mark.slow
def test_noise_and_random_walks_are_not_overfitted():
    def compute_relative_mae(values, optimal_forecast):
        result = train_and_forecast(values)
        return result.mae / np.abs(values - optimal_forecast)[-result.holdout :].mean()

    walks = [100 + make_noise(200, seed).cumsum() for seed in range(10)]
    assert np.mean([compute_relative_mae(walk, np.roll(walk, 1)) for walk in walks]) < 1.04
    assert np.mean([compute_relative_mae(make_noise(200, seed), 0) for seed in range(10)]) < 1.04


@pytest.mark.slow
def test_a_short_noisy_zigzag_is_forecast_near_its_two_levels():
    levels = np.resize([1, 5], 15)
    results = [
        train_and_forecast(levels + 0.5 * make_noise(15, seed), holdout=2) for seed in range(20)
    ]
    errors = [result.predictions - levels[-2:] for result in results]
    assert np.abs(errors).mean() < 0.3  # The value two steps back gives 0.4


@pytest.mark.parametrize("count", [60, 300])
def test_hidden_layer_beats_autoregression_on_logistic_map(count):
    values = [0.2]
    while len(values) < count:
        values.append(3.9 * values[-1] * (1 - values[-1]))
    assert train_and_forecast(values).mae < 0.25 * train_and_forecast(values, hidden=0).mae


def test_single_outlier_does_not_degrade_forecast():
    with_outlier = SEASONAL.copy()
    with_outlier[131] *= 1000
    result, clean = train_and_forecast(with_outlier), train_and_forecast(SEASONAL)
    assert result.mae < 1.1 * clean.mae
    assert result.ahead == pytest.approx(clean.ahead, rel=0.03)
    assert result.expected.max() == with_outlier[131]


def test_zeros_may_first_appear_in_the_held_out_end():
    series = Series(np.r_[SEASONAL[:-9], 0, -5, SEASONAL[-7:]])
    model = train(series)
    assert model.validation_model.encoding.log and not model.encoding.log
    result = make_forecast(model, series)
    assert result.mae < 2 * result.baselines["last_value"]


@pytest.mark.parametrize("seed", range(6))
def test_long_horizon_forecast_stays_bounded(seed):
    wave = np.sin(TIME / (seed + 1)) * 1.03**TIME
    for values in (wave + 0.3 * make_noise(60, seed), make_noise(60, seed).cumsum()):
        assert (
            np.abs(train_and_forecast(values, ahead=1000).ahead).max() < 100 * np.abs(values).max()
        )


def test_overflowing_forecast_raises_error_and_decaying_one_does_not():
    with pytest.raises(UserError, match=r"grows past the largest number after 1,0\d\d values"):
        train_and_forecast(2 ** TIME[:12], ahead=2000)
    assert train_and_forecast(0.5 ** TIME[:12], ahead=2000).ahead[-1] < 1e-300


@pytest.mark.slow
def test_million_value_series_is_forecast_accurately():
    result = train_and_forecast(np.sin(np.arange(10**6) * np.pi / 12) + 0.1 * make_noise(10**6))
    assert result.period == 24 and result.mae < 0.09


@given(
    st.lists(st.floats(-1e12, 1e12) | st.sampled_from([0, 1, 2]), min_size=2, max_size=40),
    st.sampled_from(["default", "default", "textbook"]),
)
@pytest.mark.slow
def test_any_series_gets_a_forecast(values, recipe):
    result = train_and_forecast(values, recipe, epochs=3)
    assert len(result.fitted) == len(values) - result.window
    assert len(result.predictions) == round(len(values) / 5)
    assert np.isfinite([result.mae_all, *result.ahead]).all()
    low, high = result.intervals[95].T
    assert (low <= result.ahead).all() and (result.ahead <= high).all()


@pytest.mark.parametrize("window", [1, 2, 11, 12, 13, 30, 143])
def test_explicit_window_is_used(window):
    result = train_and_forecast(SEASONAL, window=window)
    assert result.window == window and result.mae < 1.3 * result.baselines["last_value"]


@pytest.mark.parametrize("period", [2, 4, 7, 12, 24, 52])
def test_a_season_of_any_shape_is_found_on_a_trend(period):
    count = 6 * period + 20
    shape = np.resize(np.random.default_rng(period).permutation(period) / period, count)
    assert find_period(shape + np.arange(count) / 9 + 0.1 * make_noise(count)) == period


def test_weak_long_period_is_detected_and_noise_is_not():
    assert find_period(np.sin(np.arange(3000) * np.pi / 182.5) + make_noise(3000)) in range(
        355, 376
    )
    aperiodic_series = [
        transform(make_noise(150, seed))
        for seed in range(50)
        for transform in (np.array, np.cumsum)
    ]
    assert sum(find_period(values) is not None for values in aperiodic_series) <= 6
    assert find_period(TIME) is None


def test_the_verdict_names_what_is_not_beaten():
    assert "does not beat repeating the last value" in train_and_forecast([4] * 10).verdict
    assert "does not beat repeating the last season." in train_and_forecast([1, 2, 3] * 6).verdict
    result = train_and_forecast(SEASONAL, holdout=0)
    assert (result.mae, result.baselines) == (None, {}) and "Nothing was held" in result.verdict


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([], {}, "no values"),
        ([1], {}, "ends at value 1, .* at least 2 values"),
        (LAB[:5], {"recipe": "lab"}, "value 5, .* window of 3 with 2 values held out.* least 6 "),
        (LAB, {"window": 20}, "value 15, .* window of 20 with 3 values held out.* least 26 "),
        (LAB, {"holdout": 99}, "99 values held out.* at least 101 values, or hold out fewer"),
        ([*LAB, 10.5], {"recipe": "lab"}, "Value 16 is 10.5, .* between 0 and 10"),
        (LAB - 0.55, {"recipe": "lab"}, "Value 11 is -0.02"),
        ([1, 2, 1.7e308], {}, "would overflow float64"),
    ],
)
def test_invalid_series_raises_error_before_training(values, options, message):
    with pytest.raises(UserError, match=message):
        fit(Series(values), make_recipe(**options), lambda _: pytest.fail("it trained"))


def test_target_range_error_uses_output_activation_range():
    with pytest.raises(UserError, match=r"Value 4 is 5\.8, .* between 0 and 1\."):
        fit(Series(LAB), replace(RECIPES["lab"], output_activation="sigmoid"))


def test_validation_stage_runs_first_and_stopping_it_raises_error():
    stages = []
    fit(Series(LAB), make_recipe(), lambda progress: stages.append(progress.stage))
    assert list(dict.fromkeys(stages)) == ["scoring", ""]
    with pytest.raises(JobStoppedError):
        fit(Series(LAB), make_recipe(), lambda _: True)
