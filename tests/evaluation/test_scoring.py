"""Scoring, baselines and cross-validation on held-out samples."""

import numpy as np
import pytest

import tui_nn
from tui_nn import Patterns, Series, Table, UserError
from tui_nn.evaluation import scoring
from tui_nn.evaluation.correctness import count_correct_training_samples
from tui_nn.evaluation.cross_validation import cross_validate
from tui_nn.evaluation.robustness import compute_saliency
from tui_nn.nn.recipe import make_recipe

UNAUGMENTED_RECIPE = make_recipe(augment=False)
CELLS = np.random.default_rng(0).integers(2, size=(60, 5, 5))


def test_random_labels_with_duplicates_score_near_chance():
    data = Patterns(np.tile(CELLS, (3, 1, 1)), list("abc") * 60)
    assert count_correct_training_samples(tui_nn.train(data, augment=False), data) == (180, 180)
    score = cross_validate(data, UNAUGMENTED_RECIPE)
    summary, confusion = score.to_summary_json(), score.classification.confusion_matrix
    assert summary["accuracy"] < 0.55 and summary["nearest_neighbour"] < 0.55
    assert summary["repeats"] == 0 and confusion.sum(axis=1).tolist() == [60, 60, 60]
    assert len(score.mistake_indices) == 180 - confusion.trace()


def test_learnable_rule_scores_high_and_degrades_with_noise():
    cells = CELLS.copy()
    cells[::2, 0], cells[1::2, 0] = 1, 0
    score = cross_validate(Patterns(cells, ["roof", "open"] * 30), UNAUGMENTED_RECIPE)
    assert score.overlap.is_held_out and score.noise_curve.shown_accuracy[0] == pytest.approx(
        score.main_metric.value
    )
    assert score.main_metric.value > 0.95 and score.noise_curve.shown_accuracy[-1] < 0.8


def test_cross_validation_rejects_too_few_samples(samples):
    with pytest.raises(UserError, match="Too few samples to tell"):
        cross_validate(tui_nn.load(samples / "shapes.pkl"), UNAUGMENTED_RECIPE)


def test_reordered_or_partial_training_set_is_not_held_out(samples):
    data = tui_nn.load(samples / "digits.pkl")
    model = tui_nn.train(data, epochs=3)
    for reordered_data in (data, data.take(range(49, -1, -1)), data.take(range(20))):
        assert (
            scoring.score_model(model, reordered_data, "").overlap.heading
            == "Score on the training data"
        )


ROWS = np.random.default_rng(0).normal(size=(41, 2))


@pytest.mark.parametrize(
    "data",
    [Patterns(CELLS[:41], list("ab" * 21)[:41]), Table(ROWS, ROWS.sum(axis=1)), Series(ROWS[:, 0])],
    ids=lambda data: data.kind,
)
def test_file_with_one_new_sample_is_not_held_out(data, tmp_path):
    tui_nn.train(data.take(range(40)), epochs=2).save(tmp_path / "m.json")
    model = tui_nn.load_model(tmp_path / "m.json")
    score = scoring.score_model(model, data, "")
    assert score.overlap.heading == "Score, partly on training data"
    assert (
        score.to_summary_json()["repeats"] == len(score) - 1
        and not score.to_summary_json()["unseen"]
    )
    assert "Of the other 1," in score.notes[1]


def test_verdict_fractions_match_predictions(samples):
    data = tui_nn.load(samples / "digits.pkl")
    model = tui_nn.train(data)
    noisy_data = Patterns(np.abs(data.cells - (CELLS[:50] & CELLS[10:])), data.labels)
    predictions = np.array(model.predict(noisy_data))
    summary = scoring.score_model(model, noisy_data, "").to_summary_json()
    assert summary["right"] == np.mean(predictions == data.labels) < summary["accuracy"]
    assert summary["rejected"] == np.mean([prediction is None for prediction in predictions])
    assert summary["right"] + summary["rejected"] + summary["wrong"] == pytest.approx(1)


@pytest.mark.parametrize("missing", [None, float("nan"), np.float32("nan"), ""])
def test_missing_label_does_not_create_class(missing):
    assert Patterns(CELLS[:3], ["a", missing, "nan"]).labels == ["a", None, "nan"]
    table = Table([[1], [2], [3]], ["a", missing, "b"])
    assert table.classes == ("a", "b") and tui_nn.train(table, epochs=2).classes == ["a", "b"]


def test_cross_validated_regression_beats_mean_baseline():
    inputs = np.random.default_rng(0).normal(size=(40, 2))
    summary = cross_validate(Table(inputs, inputs @ [2, 1]), make_recipe()).to_summary_json()
    assert summary["samples"] == 40 and summary["mae"] < summary["baselines"]["mean_target"] / 5


def test_saliency_is_highest_at_deciding_cell():
    data = Patterns(CELLS, ["on" if cells[2, 2] else "off" for cells in CELLS])
    model = tui_nn.train(data, augment=False)
    assert compute_saliency(model, CELLS[0], data.class_indices[0]).argmax() == 12


def test_output_at_threshold_is_not_counted_correct(samples):
    xor = tui_nn.load(samples / "xor.csv")
    assert count_correct_training_samples(tui_nn.train(xor, hidden=0), xor) == (0, 4)


def test_pattern_with_two_labels_is_scored_in_both_classes():
    data = Patterns(CELLS[[0, 1, 2, 0, 3, 4]], "000OOO")
    assert cross_validate(data, UNAUGMENTED_RECIPE).classification.confusion_matrix.sum(
        axis=1
    ).tolist() == [3, 3]


def test_small_class_is_excluded_from_test_folds():
    cells = CELLS.copy()
    cells[::2, 0], cells[1::2, 0] = 1, 0
    score = cross_validate(
        Patterns(cells, ["rare", "open"] + ["roof", "open"] * 29), UNAUGMENTED_RECIPE
    )
    assert score.indices.tolist() == list(range(1, 60)) and score.main_metric.value > 0.9
    assert "too few to test rare" in score.source and score.overlap.is_held_out
