"""The test error's value, and what a continued training may hold out."""

import numpy as np
import pytest

import tui_nn
from tui_nn import Series, Table, UserError
from tui_nn.evaluation.correctness import count_correct_training_samples, is_held_out
from tui_nn.nn.recipe import make_recipe
from tui_nn.training.fit import fit


def make_table(row_count, seed=0):
    inputs = np.random.default_rng(seed).random((row_count, 2))
    return Table(inputs, (inputs[:, :1] > inputs[:, 1:]).astype(float))


def test_summed_test_error_is_the_sum_over_the_test_rows():
    test, live_models = make_table(4, seed=1), []
    model = fit(
        make_table(36),
        make_recipe("textbook", epochs=20),
        lambda progress: live_models.append(progress.model),
        test,
        snapshots=True,
    )
    expected = 0.5 * ((model.compute_outputs(test) - test.targets) ** 2).sum()
    assert model.loss_name == "½ squared error"
    assert model.test_errors[-1] == pytest.approx(expected)
    assert {(m.train_size, m.test_size) for m in (model, live_models[0])} == {(36, 4)}


def test_series_model_records_the_size_of_its_holdout():
    model = tui_nn.train(Series(np.sin(np.arange(40))), "textbook", epochs=3, holdout=6, window=4)
    assert (model.train_size, model.test_size, len(model.test_errors)) == (36, 6, 3)


def test_continued_model_keeps_its_holdout_and_test_curve():
    data, recipe = make_table(20), make_recipe("textbook", epochs=5, holdout=5)
    first = fit(data, recipe)
    continued = fit(data, recipe, initial_model=first)
    assert is_held_out(continued, data).tolist() == is_held_out(first, data).tolist()
    assert count_correct_training_samples(continued, data)[1] == 15
    assert continued.test_errors[:5] == first.test_errors and len(continued.test_errors) == 10


@pytest.mark.parametrize(
    "first_options", [{"holdout": 0}, {"holdout": 2}, {"holdout": 5, "seed": 1}]
)
def test_continuing_rejects_a_holdout_of_rows_that_were_trained_on(first_options):
    data = make_table(20)
    first = fit(data, make_recipe(hidden=3, epochs=2, **first_options))
    with pytest.raises(UserError, match="of the 5 rows that would now be held out"):
        fit(data, make_recipe(hidden=3, epochs=2, holdout=5), initial_model=first)
    assert (
        len(fit(data, make_recipe(hidden=3, epochs=2, holdout=0), initial_model=first).errors) == 4
    )


@pytest.mark.parametrize("first_holdout", [0, 2])
def test_continuing_rejects_a_longer_series_holdout(first_holdout):
    series, options = Series(np.sin(np.arange(40))), {"epochs": 2, "window": 3}
    first = fit(series, make_recipe("textbook", holdout=first_holdout, **options))
    with pytest.raises(UserError, match=f"{6 - first_holdout} values that would now be held out"):
        fit(series, make_recipe("textbook", holdout=6, **options), initial_model=first)


def test_test_curve_is_not_continued_on_another_number_of_rows():
    data, recipe = make_table(20), make_recipe("textbook", epochs=3)
    first = fit(data, recipe, test=make_table(4, seed=1))
    continued = fit(data, recipe, test=make_table(9, seed=2), initial_model=first)
    assert (continued.test_errors, continued.test_size) == ((), 0)
