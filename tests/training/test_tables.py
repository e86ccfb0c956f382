import numpy as np
import pytest

from tui_nn import Table, UserError, train
from tui_nn.nn.recipe import RECIPES

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

PAIRS = [[0, 0], [0, 1], [1, 0], [1, 1]]
XOR = Table(PAIRS, [0, 1, 1, 0])


def is_fitted_exactly(table, recipe="default", **options):
    return bool(((train(table, recipe, **options).predict(table) > 0.5) == table.targets).all())


def compute_r_squared(model, inputs, targets):
    return 1 - np.mean((model.predict(inputs)[:, 0] - targets) ** 2) / np.var(targets)


@pytest.mark.slow
def test_default_learns_xor_from_almost_every_seed():
    assert sum(is_fitted_exactly(XOR, seed=seed) for seed in range(100)) >= 99


def test_without_a_hidden_layer_and_is_learned_but_xor_is_not():
    assert is_fitted_exactly(Table(PAIRS, [0, 0, 0, 1]), hidden=0)
    assert not any(is_fitted_exactly(XOR, hidden=0, seed=seed) for seed in range(10))


def test_textbook_learns_xor():
    assert is_fitted_exactly(XOR, "textbook")


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.slow
def test_every_recipe_learns_or_and_not(recipe):
    assert is_fitted_exactly(Table(PAIRS, [0, 1, 1, 1]), recipe)
    assert is_fitted_exactly(Table([0, 1], [1, 0]), recipe)


def test_binary_outputs_stay_between_0_and_1():
    outputs = train(XOR).predict([[-50, 3], [0.5, 0.5], [9, 9]])
    assert ((outputs >= 0) & (outputs <= 1)).all()


@pytest.mark.parametrize("recipe", ["default", "textbook"])
def test_string_targets_are_learned_as_classes(recipe):
    rng = np.random.default_rng(0)
    names = ["setosa", "iris 2", "ирис"] * 60
    centres = np.tile([[0, 0, 5], [4, 0, 5], [0, 4, 5]], (60, 1))
    inputs = (centres + rng.normal(0, 0.6, (180, 3))) * [1e4, 1e-3, 1]
    model = train(Table(inputs[:120], names[:120]), recipe)
    assert model.classes == names[:3]
    assert np.mean(np.array(model.predict(inputs[120:])) == names[120:]) > 0.95


def test_sine_is_interpolated_between_rows():
    x = np.linspace(-6, 6, 161)
    model = train(Table(x[::2], np.sin(2 * x[::2])))
    assert compute_r_squared(model, x[1::2], np.sin(2 * x[1::2])) > 0.97


def test_noise_is_not_learned():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(1100, 8))
    expected_targets = inputs[:, 0] - inputs[:, 1]
    model = train(Table(inputs[:100], expected_targets[:100] + rng.normal(size=100)))
    assert compute_r_squared(model, inputs[100:], expected_targets[100:]) > 0.75


@pytest.mark.parametrize("recipe", ["default", "textbook"])
@pytest.mark.parametrize("size", [1e-300, 1e-3, -1, 1e300])
def test_regression_handles_extreme_scales_and_constant_columns(recipe, size):
    x = np.linspace(1, 2, 12)
    table = Table(np.c_[x, np.full(12, 0.1), 0 * x] * size, np.c_[x**2, np.full(12, 0.7)] * size)
    outputs = train(table, recipe, epochs=400).predict(table) / size
    assert outputs[:, 0] == pytest.approx(x**2, abs=0.25)
    assert outputs[:, 1] == pytest.approx(0.7, rel=1e-12)


def test_single_row_is_fitted_exactly():
    assert train(Table([[3, 4]], [7])).predict([3, 4]) == pytest.approx(7)


@pytest.mark.slow
def test_largest_table_is_fitted_accurately():
    inputs = np.random.default_rng(0).uniform(-2, 2, (100_000, 3))
    targets = inputs[:, 0] * inputs[:, 1] + np.abs(inputs[:, 2])
    assert compute_r_squared(train(Table(inputs, targets)), inputs, targets) > 0.995


@pytest.mark.parametrize(
    ("table", "recipe", "message"),
    [
        (Table(np.zeros((0, 2)), []), "default", "no rows"),
        (Table(PAIRS), "default", "no target column"),
        (Table(np.zeros((2, 0)), [0, 1]), "default", "no input column"),
        (Table(PAIRS, ["a"] * 4), "default", "one class"),
        (Table([1, -1.7e308], [0, 1]), "default", "would overflow float64"),
        (Table(PAIRS, [1, 2, 12, 3]), "lab", "row 3 is 12, .* between 0 and 10"),
        (Table(PAIRS, [-1, 1, 1, -1]), "lab", "row 1 is -1, .* between 0 and 10"),
    ],
)
def test_invalid_table_raises_descriptive_error(table, recipe, message):
    with pytest.raises(UserError, match=message):
        train(table, recipe)


def make_truth_table(count):
    return (np.arange(2**count)[:, None] >> np.arange(count)) & 1


@pytest.mark.parametrize(
    "table",
    [
        Table(make_truth_table(5), make_truth_table(5).sum(axis=1) % 2),
        Table(make_truth_table(6), make_truth_table(6).sum(axis=1) % 2),
        Table(make_truth_table(6)[:50], make_truth_table(6)[:50].sum(axis=1) % 2),
        Table(make_truth_table(6), make_truth_table(4)[np.arange(64) % 8 + np.arange(64) // 8]),
        Table(make_truth_table(8)[::7], make_truth_table(8)[::7].sum(axis=1) % 2),
        Table(np.eye(32), np.eye(32)),
        Table(np.eye(32), make_truth_table(5)),
        Table(np.argwhere(np.ones((5, 5))), np.arange(25) % 2),
    ],
)
def test_large_truth_tables_are_fitted_exactly(table):
    assert is_fitted_exactly(table)


def test_two_spirals_are_classified():
    indices = np.arange(97)
    spiral = (104 - indices) * np.array(
        [np.sin(indices * np.pi / 16), np.cos(indices * np.pi / 16)]
    )
    table = Table(np.r_[spiral.T, -spiral.T], np.repeat([0, 1], 97))
    assert np.mean((train(table).predict(table) > 0.5) == table.targets) > 0.9


def test_checkerboard_is_classified():
    points = np.random.default_rng(0).uniform(0, 4, (1400, 2))
    colours = points.astype(int).sum(axis=1) % 2
    model = train(Table(points[:400], colours[:400]))
    assert np.mean((model.predict(points[400:])[:, 0] > 0.5) == colours[400:]) > 0.85


def make_noisy_classes(rows, seed=0):
    """Return inputs and binary labels for which the best possible accuracy is about 80%."""
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(rows, 10))
    return inputs, (inputs[:, 0] - inputs[:, 1] + rng.normal(size=rows) > 0).astype(int)


@pytest.mark.parametrize("are_named", [True, False])
@pytest.mark.parametrize("options", [{}, {"hidden": 8}, {"hidden": 0}, {"batch": 16}])
def test_probabilities_are_calibrated_on_noisy_classes(are_named, options):
    (inputs, classes), (test_inputs, expected_targets) = (
        make_noisy_classes(200),
        make_noisy_classes(4000, seed=1),
    )
    if are_named:
        model = train(Table(inputs, np.array(["no", "yes"])[classes].tolist()), **options)
        positive_probabilities = model.predict_proba(test_inputs)[:, model.classes.index("yes")]
    else:
        positive_probabilities = train(Table(inputs, classes), **options).predict(test_inputs)[:, 0]
    accuracy = np.mean((positive_probabilities > 0.5) == expected_targets)
    assert accuracy > 0.75
    assert np.maximum(positive_probabilities, 1 - positive_probabilities).mean() == pytest.approx(
        accuracy, abs=0.07
    )


def test_conflicting_duplicates_give_class_frequencies():
    model = train(Table(PAIRS * 40, [0, 1, 1, 0] * 30 + [1, 0, 0, 1] * 10))
    assert model.predict(PAIRS)[:, 0] == pytest.approx([0.25, 0.75, 0.75, 0.25], abs=0.07)


def test_final_epoch_loss_matches_model_loss():
    inputs, classes = make_noisy_classes(200)
    model = train(Table(inputs, classes))
    likelihoods = np.abs(1 - classes - model.predict(inputs)[:, 0])
    assert model.errors[-1] == pytest.approx(-np.log(likelihoods).mean(), rel=0.01)


def test_options_are_kept_on_noisy_classes():
    options = {"hidden": (5,), "activation": "sigmoid", "decay": 0.01, "rate": 0.3, "epochs": 7}
    recipe = train(Table(*make_noisy_classes(100)), batch=9, **options).config
    assert {name: getattr(recipe, name) for name in options} == options
    assert recipe.batch == 9


def test_uninformative_inputs_give_low_confidence():
    rng = np.random.default_rng(0)
    model = train(Table(rng.normal(size=(100, 50)), rng.integers(2, size=100)))
    positive_probabilities = model.predict(rng.uniform(-1.7, 1.7, (1000, 50)))
    assert np.maximum(positive_probabilities, 1 - positive_probabilities).mean() < 0.7


@pytest.mark.parametrize(
    "targets", [[0] * 30, [1] + [0] * 29, ["a"] * 28 + ["b", "c"], [[0, 1], [1, 1], [0, 0]] * 10]
)
@pytest.mark.parametrize("std", [0, 1])
def test_imbalanced_classes_and_constant_inputs_give_finite_losses(targets, std):
    table = Table(np.random.default_rng(0).normal(0, std, (30, 2)), targets)
    assert np.isfinite(train(table).errors).all()


@pytest.mark.filterwarnings("error")
def test_small_noisy_table_is_not_memorized_and_gives_no_warning():
    assert not is_fitted_exactly(Table(np.linspace(0, 1, 30), [0] * 6 + [1] + [0] * 8 + [1] * 15))


def test_uninformative_inputs_give_a_warning():
    with pytest.warns(UserWarning, match="seem to tell little"):
        train(Table(np.linspace(0, 1, 200), [0, 0, 0, 1] * 50))
