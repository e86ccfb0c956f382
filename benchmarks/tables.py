"""Accuracy and calibration of the default recipe on class tables: python -m benchmarks.tables DATA

DATA holds tables/iris.data, wine.data, glass.csv, sonar.csv, pima.csv, housing.data, mpg.csv and
breast-cancer-wisconsin.data. It needs scikit-learn. Each table is scored by stratified 5-fold
cross-validation, once for each fold seed. Overconfidence is mean confidence minus accuracy.
"""

import argparse
import os
import time
import warnings
from collections.abc import Callable
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from sklearn import datasets
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tui_nn
from tui_nn.data.arrays import Array

Dataset = tuple[Array, Array]  # Inputs, and classes counted from 0
FitFunction = Callable[[Array, Array], Callable[[Array], Array]]  # Returns predict_proba


def read_table(
    path: Path, target: int = -1, skip_rows: int = 0, columns: range | None = None
) -> Dataset:
    delimiter = None if path.stem == "housing" else ","
    cells = np.loadtxt(path, str, delimiter=delimiter, skiprows=skip_rows, usecols=columns)
    inputs = np.delete(cells, target, axis=1)
    return np.where(np.isin(inputs, ("?", "")), "nan", inputs).astype(float), cells[:, target]


def load_tuning_tables(directory: Path) -> dict[str, Dataset]:
    return {
        "iris": read_table(directory / "iris.data"),
        "wine": read_table(directory / "wine.data", target=0),
        "glass": read_table(directory / "glass.csv"),
        "sonar": read_table(directory / "sonar.csv"),
        "pima": read_table(directory / "pima.csv", skip_rows=1),
    }


def load_held_out_tables(directory: Path) -> dict[str, Dataset]:
    housing_inputs, prices = read_table(directory / "housing.data")
    diabetes_inputs, progression = datasets.load_diabetes(return_X_y=True)
    digits, labels = datasets.load_digits(return_X_y=True)
    return {
        "breast cancer, original": read_table(
            directory / "breast-cancer-wisconsin.data", columns=range(1, 11)
        ),
        "breast cancer, diagnostic": datasets.load_breast_cancer(return_X_y=True),
        "a car's origin": read_table(directory / "mpg.csv", skip_rows=1, columns=range(8)),
        "housing, dearest tenth": (housing_inputs, prices.astype(float) > 35),
        "diabetes, by thirds": (
            diabetes_inputs,
            np.digitize(progression, np.quantile(progression, [1 / 3, 2 / 3])),
        ),
        "digits, 600 rows": (digits[:600], labels[:600]),
    }


def generate_held_out_tables() -> dict[str, Dataset]:
    def generate_classification(rows: int, inputs: int, **options: object) -> Dataset:
        return datasets.make_classification(rows, inputs, random_state=11, **options)

    friedman_inputs, friedman_targets = datasets.make_friedman1(300, noise=1, random_state=11)
    hastie_inputs, hastie_labels = datasets.make_hastie_10_2(600, random_state=11)
    return {
        "Friedman 1, by halves": (friedman_inputs, friedman_targets > np.median(friedman_targets)),
        "Hastie's sphere": (hastie_inputs, hastie_labels),
        "40 rows": generate_classification(40, 4, flip_y=0.1),
        "150 rows of 80 inputs": generate_classification(150, 80, n_informative=10),
        "one in ten": generate_classification(600, 12, n_informative=6, weights=[0.9]),
        "a quarter relabelled": generate_classification(
            400, 8, n_informative=5, n_classes=4, flip_y=0.25
        ),
    }


def fit_with_class_names(inputs: Array, classes: Array) -> Callable[[Array], Array]:
    model = tui_nn.train(
        tui_nn.Table(inputs, [f"class {class_index:02}" for class_index in classes])
    )
    return lambda rows: model.predict_proba(rows)[:, np.argsort(model.classes)]


def fit_with_binary_target(inputs: Array, classes: Array) -> Callable[[Array], Array]:
    """Fit two classes as a numeric target of 0 or 1, which gets one sigmoid output."""
    if classes.max() > 1:
        return fit_with_class_names(inputs, classes)
    model = tui_nn.train(tui_nn.Table(inputs, classes))
    return lambda rows: np.c_[1 - model.predict(rows), model.predict(rows)]


def fit_mlp_classifier(inputs: Array, classes: Array) -> Callable[[Array], Array]:
    steps = SimpleImputer(), StandardScaler(), MLPClassifier(random_state=0)
    return make_pipeline(*steps).fit(inputs, classes).predict_proba


def cross_validate(
    engine: FitFunction, table: Dataset, seed: int
) -> tuple[float, float, float, float]:
    """Return the accuracy, log loss, overconfidence and CPU seconds per training."""
    inputs, classes = table[0], np.unique(table[1], return_inverse=True)[1]
    probabilities, seconds = np.empty((len(classes), classes.max() + 1)), 0.0
    for train_indices, test_indices in StratifiedKFold(5, shuffle=True, random_state=seed).split(
        *table
    ):
        start_time = time.process_time()
        predict_proba = engine(inputs[train_indices], classes[train_indices])
        seconds += time.process_time() - start_time
        probabilities[test_indices] = predict_proba(inputs[test_indices])
    accuracy = np.mean(probabilities.argmax(axis=1) == classes)
    return (
        accuracy,
        log_loss(classes, probabilities),
        probabilities.max(axis=1).mean() - accuracy,
        seconds / 5,
    )


def benchmark_tables(title: str, tables: dict[str, Dataset], seeds: list[int]) -> None:
    def print_row(name: str, scores: Array) -> None:
        cells = (
            f"{accuracy:6.1%} {loss:.3f} {100 * overconfidence:+5.1f} {seconds:.3f} s"
            for accuracy, loss, overconfidence, seconds in scores
        )
        print(f"  {name:26}" + " | ".join(cells), flush=True)

    engines = {
        "tui-nn": fit_with_class_names,
        "tui-nn, 0 or 1": fit_with_binary_target,
        "MLPClassifier": fit_mlp_classifier,
    }
    print(f"{title}: accuracy, log loss, overconfidence and time for {' | '.join(engines)}")
    table_scores = []
    for name, table in tables.items():
        runs = [
            [cross_validate(engine, table, seed) for engine in engines.values()] for seed in seeds
        ]
        table_scores.append(np.mean(runs, axis=0))
        print_row(name, table_scores[-1])
    means = np.mean(table_scores, axis=0)
    means[:, 1] = np.exp(np.log(np.array(table_scores)[:, :, 1]).mean(axis=0))
    print_row("Mean (log loss: geometric)", means)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="of the folds")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "Stochastic Optimizer|Far outside")
    benchmark_tables("Tuned on", load_tuning_tables(args.data / "tables"), args.seeds)
    benchmark_tables("Not tuned on, real", load_held_out_tables(args.data / "tables"), args.seeds)
    benchmark_tables("Not tuned on, generated", generate_held_out_tables(), args.seeds)


if __name__ == "__main__":
    main()
