"""The engine's arithmetic, against numerical gradients and the rules written out."""

import numpy as np
import pytest

import tui_nn
from tui_nn import UserError
from tui_nn.nn.backpropagation import Trainer, create_network
from tui_nn.nn.recipe import RECIPES, Recipe

OUTPUT_LOSS_PAIRS = [
    ("sigmoid", "squared"),
    ("sigmoid10", "squared"),
    ("linear", "mean-squared"),
    ("sigmoid", "binary-cross-entropy"),
    ("softmax", "cross-entropy"),
    ("open-softmax", "cross-entropy"),
]


def create_trainer(recipe, inputs, outputs):
    network = create_network(recipe, inputs, outputs)
    network.initialize_weights(np.random.default_rng(0), recipe.start_range or (1, 1))
    return Trainer(network, recipe)


@pytest.mark.parametrize("hidden", [(), (5,), (5, 4, 3)])
@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
@pytest.mark.parametrize(("output", "loss"), OUTPUT_LOSS_PAIRS)
def test_gradient_matches_finite_differences(hidden, activation, output, loss):
    trainer = create_trainer(Recipe("any", hidden, activation, output, loss=loss, rate=0.1), 4, 3)
    inputs = np.random.default_rng(1).normal(size=(6, 4))
    targets = np.eye(4, 3)[[0, 1, 2, 1, 0, 3 if output == "open-softmax" else 2]]
    initial_network = trainer.network.copy()
    trainer.step(inputs, targets)

    def compute_loss(perturbation):
        network = initial_network.copy()
        network.parameters += perturbation
        return trainer.loss.compute_total(network.forward(inputs).T, targets.T) / len(inputs)

    numerical_gradient = [
        (compute_loss(n) - compute_loss(-n)) / 2e-6
        for n in np.eye(len(initial_network.parameters)) * 1e-6
    ]
    np.testing.assert_allclose(
        trainer.gradient.parameters, numerical_gradient, rtol=1e-5, atol=1e-7
    )
    weight_change = trainer.network.parameters - initial_network.parameters
    np.testing.assert_allclose(
        weight_change, -0.1 * np.array(numerical_gradient), rtol=1e-5, atol=1e-7
    )


def test_six_classic_steps_follow_the_original_rule(samples):
    trainer = create_trainer(RECIPES["classic"], 25, 3)
    hidden_weights, output_weights = (layer.matrix.copy() for layer in trainer.network.layers)
    previous_hidden_change = previous_output_change = 0
    rows = tui_nn.load(samples / "shapes.pkl").rows.astype(float)
    for index in [0, 1, 2] * 2:
        x, target = np.append(rows[index], 1), np.eye(3)[index]
        h = 1 / (1 + np.exp(-x @ hidden_weights))
        y = 1 / (1 + np.exp(-h @ output_weights))
        delta = (target - y) * (1 - y**2)
        changes = np.outer(x, (1 - h**2) * (output_weights @ delta)), np.outer(h, delta)
        hidden_weights += 0.8 * changes[0] + 0.5 * previous_hidden_change
        output_weights += 0.8 * changes[1] + 0.5 * previous_output_change
        previous_hidden_change, previous_output_change = changes
        buffers = trainer.step(rows[[index]], target[None])
        np.testing.assert_allclose(buffers.predictions[0], y, atol=1e-12)
    for layer, weights in zip(
        trainer.network.layers, (hidden_weights, output_weights), strict=True
    ):
        np.testing.assert_allclose(layer.matrix, weights, atol=1e-12)


def test_adam_follows_its_formula():
    recipe = Recipe("any", (), "tanh", "linear", loss="squared", optimizer="adam", momentum=0.9)
    trainer = create_trainer(recipe.with_defaults(rate=0.01), 2, 1)
    weights, first_moment, second_moment = trainer.network.parameters.copy(), 0, 0
    for step in range(1, 6):
        trainer.step(np.array([[1.0, -step]]), np.array([[2.0]]))
        gradient = trainer.gradient.parameters
        first_moment, second_moment = (
            0.9 * first_moment + 0.1 * gradient,
            0.99 * second_moment + 0.01 * gradient**2,
        )
        weights -= 0.01 * first_moment / (1 - 0.9**step) / np.sqrt(second_moment / (1 - 0.99**step))
    np.testing.assert_allclose(trainer.network.parameters, weights, atol=1e-7)


@pytest.mark.parametrize("recipe", RECIPES)
def test_same_seed_gives_same_losses(samples, recipe):
    data = tui_nn.load(samples / "shapes.pkl")
    first_losses, same_seed_losses, other_seed_losses = (
        tui_nn.train(data, recipe, epochs=5, start_range=1, seed=s).errors for s in (1, 1, 2)
    )
    assert first_losses == same_seed_losses != other_seed_losses


def test_training_stops_when_loss_reaches_stop_at(samples):
    errors = tui_nn.train(tui_nn.load(samples / "shapes.pkl"), "textbook", stop_at=0.1).errors
    assert errors[-1] <= 0.1 < min(errors[:-1])


def test_divergence_error_names_the_learning_rate(samples):
    with pytest.raises(UserError, match=r"diverged .* rate 1000"):
        tui_nn.train(tui_nn.load(samples / "digits.pkl"), rate=1000)
