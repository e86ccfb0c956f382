"""The weighted sum selects the top class among tied outputs."""

import numpy as np
import pytest

import tui_nn


def compute_sums(model, data):
    [layer] = model.network.layers
    return model.encoding.encode_inputs(data.rows) @ layer.weights.T + layer.biases


def test_weighted_sum_breaks_ties_in_scores_and_curves(samples):
    data = tui_nn.load(samples / "shapes.pkl")
    noisy = tui_nn.add_noise(data, 5, "flip", 30)
    model = tui_nn.train(data, recipe="perceptron", test=noisy)
    expected = np.mean(compute_sums(model, noisy).argmax(axis=1) == noisy.class_indices)
    assert expected > np.mean(model.compute_outputs(noisy).argmax(axis=1) == noisy.class_indices)

    [point] = tui_nn.test(model, data, noise=5, copies=30)["noise"]
    assert point["accuracy"] == pytest.approx(expected)
    assert tui_nn.test(model, noisy)["accuracy"] == pytest.approx(expected)
    assert model.test_accuracies[-1] == pytest.approx(expected)


def test_shown_answer_is_first_active_unit(samples):
    data = tui_nn.load(samples / "shapes.pkl")
    noisy = tui_nn.add_noise(data, 5, "flip", 30)
    model = tui_nn.train(data, recipe="perceptron")
    is_active = model.compute_outputs(noisy) == 1
    assert (is_active.sum(axis=1) > 1).any()
    expected = [model.classes[row.argmax()] if row.any() else None for row in is_active]
    assert model.predict(noisy) == expected
