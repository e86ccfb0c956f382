"""Accuracy of the default recipe on new drawings: python -m benchmarks.recognition DATA

DATA holds symbols/symbols5x5.csv (alphabet, character, 25 cells), digits/glyphs5x5.csv (font,
label, 25 cells), digits/optdigits.tra and .tes, and patterns/caracteres-{limpo,ruido}.csv.
It also holds symbols/omniglot-images.zip, with a directory for each alphabet and character.
Each figure is a mean over the trials, and each time a median of processor times.
"""

import argparse
import os
import time
import warnings
from collections import defaultdict
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

import tui_nn
from benchmarks import recognition_data as datasets
from benchmarks.recognition_data import Trial

UNTUNED_ALPHABET = "Greek"


def score_default_recipe(trial: Trial, seed: int) -> dict[str, float]:
    """Train on `trial` with no options, and return each metric by name."""
    start_time = time.process_time()
    model = tui_nn.train(trial.training_set, seed=seed)
    metrics = {"seconds": time.process_time() - start_time}
    probabilities = model.predict_proba(trial.test_set)
    is_top_correct = np.array(model.classes)[probabilities.argmax(axis=1)] == trial.test_set.labels
    is_shown_correct = np.array(model.predict(trial.test_set)) == trial.test_set.labels
    metrics["top"], metrics["shown"] = is_top_correct.mean(), is_shown_correct.mean()
    metrics["lost"] = 1 - is_shown_correct[is_top_correct].mean()
    metrics["confidence"] = probabilities.max(axis=1).mean()
    if trial.unknown_cells is not None and len(trial.unknown_cells):
        predictions = model.predict(trial.unknown_cells)
        metrics["unknown rejected"] = predictions.count(None) / len(predictions)
    return metrics


def score_peers(trial: Trial, seed: int) -> dict[str, float]:
    """Return the accuracy of scikit-learn's classifiers on `trial`, and MLPClassifier's time."""
    from sklearn.neural_network import MLPClassifier
    from sklearn.svm import SVC

    inputs, labels = trial.training_set.rows.astype(float), trial.training_set.labels
    start_time = time.process_time()
    network = MLPClassifier(random_state=seed).fit(inputs, labels)
    metrics = {"MLPClassifier seconds": time.process_time() - start_time}
    for name, model in {"MLPClassifier": network, "SVC": SVC(C=3).fit(inputs, labels)}.items():
        metrics[name] = model.score(trial.test_set.rows, trial.test_set.labels)
    return metrics


def print_results(title: str, trials: Iterable[Trial], with_peers: bool) -> None:
    values_by_metric = defaultdict(list)
    for seed, trial in enumerate(trials):
        metrics = score_default_recipe(trial, seed) | (
            score_peers(trial, seed) if with_peers else {}
        )
        for name, value in metrics.items():
            values_by_metric[name].append(value)
    results = [
        f"{name} {np.median(values):.2f}" if "seconds" in name else f"{name} {np.mean(values):.1%}"
        for name, values in values_by_metric.items()
    ]
    print(f"{title}\n  {', '.join(results)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=5, help="random draws of each kind")
    parser.add_argument("--only", default="", help="run only the cases whose title contains this")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    directory, draws = args.data, args.draws
    cases = {}
    for count in (1, 3, 10):
        cases[f"5×5 symbols, {count} a class"] = datasets.iter_symbol_trials(
            directory, count, draws
        )
        cases[f"5×5 {UNTUNED_ALPHABET}, {count} a class"] = datasets.iter_symbol_trials(
            directory, count, 2 * draws, UNTUNED_ALPHABET
        )
    cases |= {
        "5×5 digit fonts": datasets.iter_font_trials(directory, str.isdigit),
        "5×5 digit fonts, one cell flipped": datasets.iter_flipped_trials(directory),
        "5×5 letter fonts": datasets.iter_font_trials(directory, str.isalpha),
        "7×9 letters, noisy": datasets.iter_noisy_letter_trials(directory, draws),
        "Images, 1 a class": datasets.iter_image_trials(directory),
        "Starter shapes": datasets.iter_starter_trials(draws),
    }
    for name, count in {"3 a class": 3, "10 a class": 10, "whole": 1000}.items():
        cases[f"optdigits, {name}"] = datasets.iter_optdigits_trials(directory, count, draws)
        cases[f"6 of 10 optdigits, {name}"] = datasets.iter_optdigits_trials(
            directory, count, 2 * draws, 6
        )
    has_peers = bool(find_spec("sklearn"))
    if not has_peers:
        print("The peers are skipped: scikit-learn is not installed.")
    for title, trials in cases.items():
        if args.only in title:
            print_results(title, trials, has_peers and not title.startswith("6 of"))


if __name__ == "__main__":
    main()
