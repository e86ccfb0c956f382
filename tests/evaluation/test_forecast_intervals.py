"""Prediction intervals, holdout errors and outlier handling of forecasts."""

import json
import re

import numpy as np
import pytest

import tui_nn
from tests.support.app_driver import run_app
from tests.support.forecasts import SEASONAL, make_noise, train_and_forecast
from tui_nn import Series, UserError, train
from tui_nn.cli import main
from tui_nn.evaluation.forecasting.forecast import make_forecast
from tui_nn.evaluation.forecasting.intervals import forecast_horizon
from tui_nn.export import export_model
from tui_nn.nn.recipe import RECIPES

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:Set aside")

DECREASING_VALUES = 90 - 6 * np.arange(15) + make_noise(15)


def get_interval_widths(result, level=80):
    return np.diff(result.intervals[level])[:, 0]


def make_logistic_map(count):
    values = [0.2]
    while len(values) < count:
        values.append(3.9 * values[-1] * (1 - values[-1]))
    return values


def make_series_with_peaks(peak_indices, count):
    values = 10 + 0.5 * make_noise(count)
    values[peak_indices] += 100
    return values


@pytest.mark.parametrize("transform", [np.array, np.cumsum])
@pytest.mark.slow
def test_interval_coverage_matches_nominal_level(transform):
    is_covered = {80: [], 95: []}
    for seed in range(40):
        values = transform(make_noise(110, seed))
        for level, bounds in train_and_forecast(values[:100], ahead=10, epochs=5).intervals.items():
            is_covered[level] += [(bounds[:, 0] <= values[100:]) & (values[100:] <= bounds[:, 1])]
    assert 0.73 < np.mean(is_covered[80]) < 0.89 and 0.91 < np.mean(is_covered[95]) < 0.995


@pytest.mark.slow
def test_interval_width_grows_with_accumulated_error():
    random_walk_widths, white_noise_widths = (
        get_interval_widths(train_and_forecast(transform(make_noise(2000)), ahead=400))
        for transform in (np.cumsum, np.array)
    )
    assert (
        4 < random_walk_widths[24] / random_walk_widths[0] < 6.5
        and random_walk_widths[399] > 1.3 * random_walk_widths[199]
    )
    assert white_noise_widths[399] < 1.3 * white_noise_widths[0]
    chaotic_widths = get_interval_widths(train_and_forecast(make_logistic_map(300), ahead=50))
    assert 5 * chaotic_widths[0] < chaotic_widths[-1] < 2


@pytest.mark.parametrize("recipe", [name for name in RECIPES if name != "perceptron"])
def test_every_recipe_has_intervals_and_linear_baseline(recipe):
    series = Series(5 + 0.2 * make_noise(60).cumsum())
    model = train(series, recipe, epochs=30)
    result = make_forecast(model, series, 12)
    (low, high), (outer_low, outer_high) = (result.intervals[level].T for level in (80, 95))
    assert (np.diff([outer_low, low, result.ahead, high, outer_high], axis=0) > 0).all()
    assert get_interval_widths(result)[-1] > get_interval_widths(result)[0]
    assert make_forecast(model, series, 3).intervals[80] == pytest.approx(result.intervals[80][:3])
    assert result.baselines["linear"] < 1.5 * result.baselines["last_value"]


def test_series_of_one_window_is_forecast_without_intervals():
    model = train(Series(SEASONAL), window=12)
    forecast = forecast_horizon(model, Series(SEASONAL[-12:]), 3)
    assert len(forecast.ahead) == 3 and forecast.intervals == {}


def test_linear_baseline_equals_model_with_zero_weights():
    series = Series(make_logistic_map(300))
    model = train(series)
    result = make_forecast(model, series)
    assert (
        f"the network cuts that by {1 - result.mae / result.baselines['linear']:.0%}"
        in result.verdict
    )
    model.validation_model.network.parameters[:] = 0
    assert make_forecast(model, series).mae == pytest.approx(result.baselines["linear"])
    assert train_and_forecast(SEASONAL, "textbook", epochs=5).verdict.endswith(
        "An autoregression does better."
    )


def test_holdout_is_scored_at_requested_horizon():
    series = Series(make_noise(100).cumsum())
    model = train(series)
    residuals = [
        forecast_horizon(model.validation_model, Series(series.values[:start]), 8).ahead[-1]
        - series.values[start + 7]
        for start in range(80, 93)
    ]
    assert make_forecast(model, series, 8).mae_ahead == pytest.approx(np.abs(residuals).mean())
    one_step, long_horizon, zero_horizon = (
        make_forecast(model, series, ahead) for ahead in (1, 50, 0)
    )
    assert one_step.mae_ahead == pytest.approx(one_step.mae)
    assert (long_horizon.horizon, zero_horizon.mae_ahead) == (20, None)


@pytest.mark.parametrize(("period", "cycle_count"), [(365, 5), (200, 4), (300, 3)])
@pytest.mark.slow
def test_periodic_peak_is_forecast(period, cycle_count):
    count = period * cycle_count - 1
    result = train_and_forecast(make_series_with_peaks(np.arange(period - 1, count, period), count))
    assert result.ahead == pytest.approx([110, 10, 10, 10, 10], abs=3) and not result.set_aside


@pytest.mark.slow
def test_aperiodic_peaks_are_reported_as_outliers():
    assert train_and_forecast(make_series_with_peaks([100, 170, 700], 1000)).set_aside == [
        101,
        171,
        701,
    ]
    values = make_series_with_peaks([299, 599, 899, 1199], 1499)
    values[450] = 9000
    result = train_and_forecast(values)
    assert result.set_aside == [451] and result.ahead[0] == pytest.approx(110, abs=3)


@pytest.mark.parametrize("outlier", [12345.0, -4321.0])
@pytest.mark.slow
def test_outlier_is_reported_consistently_by_commands_export_and_api(
    outlier, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    values = SEASONAL.copy()
    values[-12] = outlier
    np.savetxt("outlier.csv", values, header="value", comments="")

    def run_command(command):
        assert main(command.split()) == 0
        return capsys.readouterr().out

    forecast_json = json.loads(run_command("forecast outlier.csv -o m.json --json"))
    predict_json = json.loads(run_command("predict m.json outlier.csv --json"))
    assert forecast_json["set_aside"] == [169] and list(forecast_json["intervals"]) == ["80", "95"]
    assert all(
        forecast_json[name] == predict_json[name] for name in ("ahead", "intervals", "notes")
    )
    assert forecast_json["ahead"] == pytest.approx(train_and_forecast(SEASONAL).ahead, rel=0.05)
    for command in ("forecast outlier.csv", "predict m.json outlier.csv", "train outlier.csv"):
        assert f"Set aside as an outlier: value 169 ({outlier:.0f})." in run_command(command)
    model, exported = tui_nn.load_model("m.json"), {}
    exec(export_model(model, ".py", "net"), exported)
    assert exported["predict"](values[-model.layers[0] :]) == pytest.approx(
        forecast_json["ahead"][0]
    )
    with pytest.warns(UserWarning, match="value 169"):
        train(Series(values))


def test_forecast_of_non_negative_series_is_clipped_at_zero():
    series = Series(DECREASING_VALUES)
    with pytest.warns(UserWarning, match="stops at 0 at value 1[67], as the series was never"):
        result = tui_nn.forecast(train(series), series)
    assert result.ahead[-1] == 0 == result.intervals[95].min()
    assert train_and_forecast(DECREASING_VALUES - 20).ahead[-1] < -20
    assert (
        not train_and_forecast(DECREASING_VALUES - 20).notes
        and not train_and_forecast(DECREASING_VALUES + 100).notes
    )
    with pytest.raises(UserError, match="Only a series"):
        tui_nn.forecast(train(series), [1, 2, 3])


@pytest.mark.slow
async def test_forecast_view_shows_scores_and_intervals_at_80x24(tmp_path):
    np.savetxt(tmp_path / "stock.csv", DECREASING_VALUES, header="stock", comments="")
    async with run_app(tmp_path / "stock.csv", (80, 24)) as driver:
        await driver.train()
        await driver.wait_for_text("(80%)")
        for text in ("by autoregression", "3 steps ahead", "stops at 0", "▒ 80%", "nothing."):
            assert text in driver.text
        interval_lines = re.findall(r"(?: +[\d.]+){3} \+", driver.text)
        await driver.press("%")
        await driver.wait_for_text("(95%)")
        assert len(interval_lines) == 5 and not any(line in driver.text for line in interval_lines)


def test_forecast_has_attribute_for_each_json_key_including_dates():
    series = Series(np.arange(28.0), dates=[f"2024-02-{day:02}" for day in range(1, 29)])
    result = tui_nn.forecast(train(series, epochs=2), series, ahead=2)
    assert result.dates == ["2024-02-29", "2024-03-01"]
    assert [key for key in result.to_json() if not hasattr(result, key)] == []
    assert train_and_forecast(series.values, epochs=2).dates is None
