"""Training speed beside FANN, PyTorch and scikit-learn: python -m benchmarks.training DATA

DATA holds digits/optdigits.tra and digits/optdigits.tes. Everything runs on one thread, and times
are processor time, without imports, loading or scoring. For the time to 96%, every engine tries
several settings on five seeds, and is given the median time of its best setting.
"""

import argparse
import ctypes
import ctypes.util
import math
import os
import random
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import pairwise, product
from pathlib import Path
from statistics import median

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

import tui_nn
from tui_nn import Patterns
from tui_nn.nn.recipe import make_recipe
from tui_nn.training.batched_runs import FitRequest, fit_many

LAYERS = (64, 64, 10)
TARGET_ACCURACY = 0.96
MAX_EPOCHS = 40
SEEDS = range(5)
SHAPES_PATH = Path(__file__).parent.parent / "samples" / "shapes.pkl"


def measure_cpu_time(job: Callable[[], object]) -> tuple[float, object]:
    start_time = time.process_time()
    result = job()
    return time.process_time() - start_time, result


def measure_min_times(*jobs: Callable[[], object], rounds: int = 9) -> list[float]:
    """Return the minimum CPU seconds of each of `jobs`, interleaved so that load affects all
    equally.
    """
    return np.min(
        [[measure_cpu_time(job)[0] for job in jobs] for _ in range(rounds)], axis=0
    ).tolist()


def compute_accuracy(outputs: np.ndarray, test_data: Patterns) -> float:
    return float(np.mean(outputs.argmax(axis=1) == test_data.class_indices))


def measure_time_to_target(train: Callable, predict: Callable, test_data: Patterns) -> float:
    """Return the seconds of the shortest complete training that reaches `TARGET_ACCURACY`.

    Each epoch count is trained from the start, because the learning rate decays to 0 at the end.
    """
    for epochs in (*range(1, 11), 12, 14, 16, 20):
        seconds, model = measure_cpu_time(partial(train, epochs=epochs))
        if compute_accuracy(predict(model), test_data) >= TARGET_ACCURACY:
            return seconds
    return math.inf


def time_tui_nn(data: Patterns, test_data: Patterns, seed: int, **options: object) -> float:
    train = partial(tui_nn.train, data, hidden=LAYERS[1], seed=seed, **options)
    return measure_time_to_target(train, lambda model: model.predict_proba(test_data), test_data)


def time_torch(data: Patterns, test_data: Patterns, seed: int, rate: float, batch: int) -> float:
    """Time PyTorch with tui-nn's method: ReLU, softmax, and Adam with warmup and linear decay."""
    import torch

    torch.set_num_threads(1)
    rows, labels = torch.tensor(data.rows), torch.tensor(data.class_indices)

    def train(epochs: int) -> torch.nn.Module:
        torch.manual_seed(seed)
        hidden, output = (torch.nn.Linear(*pair) for pair in pairwise(LAYERS))
        network = torch.nn.Sequential(hidden, torch.nn.ReLU(), output)
        adam = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
        batches = [part for _ in range(epochs) for part in torch.randperm(len(rows)).split(batch)]
        for step, batch_indices in enumerate(batches):
            progress = (step + 0.5) / len(batches)
            adam.param_groups[0]["lr"] = rate * min(progress / 0.1, (1 - progress) / 0.9)
            adam.zero_grad()
            torch.nn.functional.cross_entropy(
                network(rows[batch_indices]), labels[batch_indices]
            ).backward()
            adam.step()
        return network

    train(1)  # The first run loads more of the library.
    return measure_time_to_target(
        train, lambda net: net(torch.tensor(test_data.rows)).detach().numpy(), test_data
    )


FANN_ALGORITHMS = {"incremental": 0, "batch": 1, "rprop": 2, "quickprop": 3}
FANN_ACTIVATIONS = {"sigmoid": 3, "symmetric": 5, "symmetric-stepwise": 6}


def create_fann_network(inputs: np.ndarray, targets: np.ndarray, layers: tuple[int, ...]) -> tuple:
    """Return the FANN library, a new network, and training data from the float32 rows."""
    fann, handle = ctypes.CDLL(ctypes.util.find_library("floatfann")), ctypes.c_void_p
    fann.fann_create_standard_array.restype = handle
    fann.fann_create_train_from_callback.restype = handle
    fann.fann_run.restype = ctypes.POINTER(ctypes.c_float)

    @ctypes.CFUNCTYPE(None, ctypes.c_uint, ctypes.c_uint, ctypes.c_uint, handle, handle)
    def copy_sample(index: int, _inputs: int, _outputs: int, row: int, target: int) -> None:
        ctypes.memmove(row, inputs[index].ctypes.data, inputs[index].nbytes)
        ctypes.memmove(target, targets[index].ctypes.data, targets[index].nbytes)

    samples = handle(
        fann.fann_create_train_from_callback(len(inputs), layers[0], layers[-1], copy_sample)
    )
    return fann, handle(fann.fann_create_standard_array(3, (ctypes.c_uint * 3)(*layers))), samples


def time_fann(
    data: Patterns, test_data: Patterns, seed: int, algorithm: str, hidden: str, rate: float
) -> float:
    """Return the training seconds until the first epoch that reaches `TARGET_ACCURACY`."""
    targets = np.eye(LAYERS[-1], dtype=np.float32)[data.class_indices]
    fann, network, samples = create_fann_network(data.rows, targets, LAYERS)
    ctypes.CDLL(None).srand(seed + 1)
    fann.fann_randomize_weights(network, ctypes.c_float(-0.1), ctypes.c_float(0.1))
    fann.fann_set_training_algorithm(network, FANN_ALGORITHMS[algorithm])
    fann.fann_set_activation_function_hidden(network, FANN_ACTIVATIONS[hidden])
    fann.fann_set_activation_function_output(network, FANN_ACTIVATIONS["sigmoid"])
    fann.fann_set_learning_rate(network, ctypes.c_float(rate))
    seconds = 0.0
    for _ in range(MAX_EPOCHS):
        fann.fann_shuffle_train_data(samples)
        seconds += measure_cpu_time(lambda: fann.fann_train_epoch(network, samples))[0]
        outputs = [
            fann.fann_run(network, ctypes.c_void_p(row.ctypes.data))[: LAYERS[-1]]
            for row in test_data.rows
        ]
        if compute_accuracy(np.array(outputs), test_data) >= TARGET_ACCURACY:
            break
    else:
        seconds = math.inf
    fann.fann_destroy(network)
    fann.fann_destroy_train(samples)
    return seconds


def make_parameter_grid(**choices: tuple) -> list[dict]:
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def benchmark_time_to_target(data: Patterns, test_data: Patterns) -> None:
    adam_options = {"rate": (0.02, 0.04, 0.08), "batch": (64, 128)}
    fann_grid = make_parameter_grid(
        algorithm=("incremental",), hidden=tuple(FANN_ACTIVATIONS), rate=(0.2, 0.7)
    )
    fann_grid += make_parameter_grid(
        algorithm=("batch", "rprop", "quickprop"), hidden=("symmetric",), rate=(0.7,)
    )
    engines = {
        "tui-nn": (True, time_tui_nn, make_parameter_grid(augment=(False,), **adam_options)),
        "tui-nn, no tuning": (True, time_tui_nn, make_parameter_grid(augment=(False, True))),
        "FANN": (ctypes.util.find_library("floatfann"), time_fann, fann_grid),
        "PyTorch": (find_spec("torch"), time_torch, make_parameter_grid(**adam_options)),
    }
    print(f"optdigits, 64-64-10, to {TARGET_ACCURACY:.0%} on other writers' digits")
    baseline_seconds = None
    for name, (is_installed, time_engine, parameter_grid) in engines.items():
        if not is_installed:
            print(f"  {name:20}skipped: not installed")
            continue
        times = [
            median(time_engine(data, test_data, seed, **setting) for seed in SEEDS)
            for setting in parameter_grid
        ]
        seconds = min(times)
        baseline_seconds = baseline_seconds or seconds
        print(
            f"  {name:20}{seconds:7.3f} s{seconds / baseline_seconds:6.1f}×  "
            f"{parameter_grid[times.index(seconds)]}"
        )


def run_matrix_products(sample_count: int, batch: int, epochs: int) -> None:
    """Run only the five matrix products of each training step."""
    inputs, hidden, outputs = LAYERS
    ones = partial(np.ones, dtype=np.float32)
    shapes = [(hidden, inputs + 1, batch), (outputs, hidden + 1, batch), (hidden, outputs, batch)]
    shapes += [(hidden + 1, batch, outputs), (inputs + 1, batch, hidden)]
    products = [(ones((m, k)), ones((k, n)), ones((m, n))) for m, k, n in shapes]
    for _ in range(epochs * math.ceil(sample_count / batch)):
        for left, right, out in products:
            left.dot(right, out)


def benchmark_fixed_epochs(data: Patterns, batch: int = 64, epochs: int = 8) -> None:
    print(f"\noptdigits, 64-64-10, batch {batch}, {epochs} epochs, float32")
    jobs = {
        "tui-nn": partial(
            tui_nn.train, data, hidden=LAYERS[1], batch=batch, epochs=epochs, augment=False
        ),
        "bare products": partial(run_matrix_products, len(data), batch, epochs),
    }
    if find_spec("sklearn"):
        from sklearn.neural_network import MLPClassifier

        classifier = MLPClassifier(LAYERS[1:2], batch_size=batch, max_iter=epochs, random_state=0)
        jobs["MLPClassifier"] = partial(classifier.fit, data.rows, data.class_indices)
    else:
        print(f"  {'MLPClassifier':20}skipped: not installed")
    print_time_comparison(jobs)


def train_classic_in_pure_python(
    samples: list[tuple[list[float], list[float]]], epochs: int
) -> list[float]:
    """Train with the classic rule in plain Python loops, and return each epoch's loss."""
    uniform = random.Random(0).uniform
    inputs, hidden, outputs = len(samples[0][0]) + 1, 8, len(samples[0][1])
    hidden_weights = [[uniform(-0.2, 0.2) for _ in range(inputs)] for _ in range(hidden)]
    output_weights = [[uniform(-2, 2) for _ in range(hidden)] for _ in range(outputs)]
    hidden_changes = [[0.0] * inputs for _ in range(hidden)]
    output_changes = [[0.0] * hidden for _ in range(outputs)]

    def forward(weights: list[list[float]], layer_inputs: list[float]) -> list[float]:
        sums = (sum(w * x for w, x in zip(row, layer_inputs, strict=False)) for row in weights)
        return [1 / (1 + math.exp(min(700, -total))) for total in sums]

    def update_weights(
        weights: list, changes: list, deltas: list[float], layer_inputs: list[float]
    ) -> None:
        for row, previous, delta in zip(weights, changes, deltas, strict=False):
            for index, value in enumerate(layer_inputs):
                change = delta * value
                row[index] += 0.8 * change + 0.5 * previous[index]
                previous[index] = change

    errors = []
    for _ in range(epochs):
        error = 0.0
        for cells, target in samples:
            x = [*cells, 1.0]
            h = forward(hidden_weights, x)
            y = forward(output_weights, h)
            output_deltas = [(target[k] - y[k]) * (1 - y[k] ** 2) for k in range(outputs)]
            hidden_errors = [
                sum(output_deltas[k] * output_weights[k][j] for k in range(outputs))
                for j in range(hidden)
            ]
            update_weights(output_weights, output_changes, output_deltas, h)
            update_weights(
                hidden_weights,
                hidden_changes,
                [(1 - h[j] ** 2) * hidden_errors[j] for j in range(hidden)],
                x,
            )
            error += sum(0.5 * (target[k] - y[k]) ** 2 for k in range(outputs))
        errors.append(error)
    return errors


def benchmark_classic() -> None:
    print("\nclassic, 1,000 epochs on the three starter patterns")
    data = tui_nn.load(SHAPES_PATH)
    samples = list(zip(data.rows.tolist(), np.eye(3)[data.class_indices].tolist(), strict=True))
    assert train_classic_in_pure_python(samples, 1000)[-1] < 0.01
    pure_python_job = partial(train_classic_in_pure_python, samples, 1000)
    print_time_comparison(
        {"tui-nn": partial(tui_nn.train, data, "classic"), "Python lists": pure_python_job}
    )


def benchmark_batched_runs(epochs: int = 5000) -> None:
    print(f"\ntextbook on XOR, 2-2-1, {epochs:,} epochs: time per step and run")
    data = tui_nn.load(SHAPES_PATH.with_name("xor.csv"))

    def train(run_count: int) -> None:
        recipes = [
            make_recipe("textbook", hidden=2, epochs=epochs, seed=seed) for seed in range(run_count)
        ]
        list(fit_many([FitRequest(data, recipe, "") for recipe in recipes], run_count, None))

    jobs = {
        f"tui-nn, {run_count} at once": (run_count, partial(train, run_count))
        for run_count in (100, 20, 1)
    }
    if ctypes.util.find_library("floatfann"):
        rows = (
            np.ascontiguousarray(part, np.float32) for part in (data.numeric_inputs, data.targets)
        )
        fann, network, samples = create_fann_network(*rows, (2, 2, 1))
        fann.fann_set_training_algorithm(network, FANN_ALGORITHMS["incremental"])
        fann.fann_set_activation_function_hidden(network, FANN_ACTIVATIONS["sigmoid"])
        fann.fann_set_activation_function_output(network, FANN_ACTIVATIONS["sigmoid"])
        unreachable_error = ctypes.c_float(-1)  # Disables early stopping
        jobs["FANN"] = (
            20,
            partial(fann.fann_train_on_data, network, samples, 20 * epochs, 0, unreachable_error),
        )
    times = measure_min_times(*(job for _, job in jobs.values()))
    for (name, (run_count, _)), seconds in zip(jobs.items(), times, strict=True):
        print(f"  {name:20}{1e6 * seconds / (run_count * epochs * len(data)):7.2f} µs")


def print_time_comparison(jobs: dict[str, Callable[[], object]]) -> None:
    times = measure_min_times(*jobs.values())
    for name, seconds in zip(jobs, times, strict=True):
        print(f"  {name:20}{seconds:7.3f} s{seconds / times[0]:6.2f}×", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    directory = parser.parse_args().data / "digits"
    data, test_data = (tui_nn.load(directory / f"optdigits.{suffix}") for suffix in ("tra", "tes"))
    warnings.filterwarnings("ignore", "Stochastic Optimizer")
    benchmark_time_to_target(data, test_data)
    benchmark_fixed_epochs(data)
    benchmark_classic()
    benchmark_batched_runs()


if __name__ == "__main__":
    main()
