"""Evaluation results and their metrics, independent of how they are displayed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from tui_nn.data import NO_LABEL, Data
from tui_nn.data.arrays import Array
from tui_nn.evaluation.correctness import Verdict
from tui_nn.evaluation.overlap import Overlap
from tui_nn.evaluation.robustness import NoiseCurve
from tui_nn.text.numbers import Percentage, PreciseNumber, format_cell
from tui_nn.text.plots import Curve
from tui_nn.text.strings import format_count, format_list

_BASELINE_LABELS = {
    "nearest_neighbour": "nearest neighbour",
    "majority": "majority class",
    "mean_target": "mean target",
    "last_value": "last value",
}


@dataclass(frozen=True)
class Metric:
    """A labelled value in a score summary."""

    label: str
    value: float  # A Percentage, or an error, by default the mean absolute error
    role: Literal["main", "detail", "baseline"]

    @property
    def formatted_value(self) -> str:
        return format_cell(self.value, 4)

    @property
    def is_percentage(self) -> bool:
        return isinstance(self.value, Percentage)


@dataclass(frozen=True, eq=False)
class ClassificationResult:
    """True and predicted classes of the scored samples, as indices in `classes`."""

    classes: list[str]  # The model's classes, then those that occur only in the samples
    true_labels: Array
    top_classes: Array  # The class with the highest output; the weighted sum breaks a tie
    predictions: Array  # The answers shown, with NO_LABEL for "none of these"
    baselines: dict[str, Array]  # Per sample: 1 if correct, 0 if not, NaN if not evaluated

    def count_confusions(self, predictions: Array) -> Array:
        """Return the confusion counts of `predictions`, of shape (class_count, class_count + 1).

        Rows are true classes. The last column counts rejections.
        """
        class_count = len(self.classes)
        flat_indices = self.true_labels * (class_count + 1) + predictions % (class_count + 1)
        return np.bincount(flat_indices, minlength=class_count * (class_count + 1)).reshape(
            class_count, -1
        )

    @property
    def confusion_matrix(self) -> Array:
        """The confusion matrix, with a "none of these" column only if that was predicted."""
        counts = self.count_confusions(self.predictions)
        return counts if counts[:, -1].any() else counts[:, :-1]

    @property
    def column_names(self) -> list[str]:
        return [*self.classes, "none"] if NO_LABEL in self.predictions else self.classes

    @property
    def precisions(self) -> Array:
        """The precision of each class, or NaN for a class that was never predicted."""
        counts = self.count_confusions(self.predictions)
        return _divide_or_nan(counts.diagonal(), counts.sum(axis=0)[:-1])

    @property
    def recalls(self) -> Array:
        """The recall of each class, or NaN for a class that has no samples."""
        counts = self.count_confusions(self.predictions)
        return _divide_or_nan(counts.diagonal(), counts.sum(axis=1))

    def get_predicted_name(self, sample_index: int) -> str:
        return [*self.classes, "none"][int(self.predictions[sample_index])]

    def compute_accuracy(self, predictions: Array) -> float:
        return Percentage(np.mean(predictions == self.true_labels))

    @property
    def baseline_accuracies(self) -> dict[str, float]:
        return {
            name: Percentage(np.nanmean(is_correct)) for name, is_correct in self.baselines.items()
        }

    @property
    def subsampled_baseline_counts(self) -> dict[str, int]:
        """The sample count of each baseline that was evaluated on a subsample."""
        sample_counts = {
            name: int(np.isfinite(is_correct).sum()) for name, is_correct in self.baselines.items()
        }
        return {
            name: count for name, count in sample_counts.items() if count < len(self.true_labels)
        }


@dataclass(frozen=True, eq=False)
class RegressionResult:
    """Targets and predictions, each of shape (sample_count, target_count)."""

    actual: Array
    predicted: Array
    baselines: dict[str, Array]

    def compute_absolute_errors(self, predictions: Array) -> Array:
        """Return the absolute error of each row of `predictions`, averaged over the targets."""
        errors: Array = np.abs(predictions - self.actual).mean(axis=1)
        return errors

    @property
    def curves(self) -> list[Curve]:
        """Predicted against actual values of the first target, and the identity line."""
        actual, bounds = self.actual[:, 0], [self.actual[:, 0].min(), self.actual[:, 0].max()]
        return [
            Curve("ideal", bounds, bounds),
            Curve("predicted", actual, self.predicted[:, 0], "•"),
        ]

    def compute_mae(self, predictions: Array) -> float:
        return compute_mean(self.compute_absolute_errors(predictions))

    @property
    def squared_error_metrics(self) -> list[Metric]:
        """The mean squared error over all targets, and its square root."""
        with np.errstate(over="ignore"):
            mse = compute_mean(np.square(self.predicted - self.actual).ravel())
        return [Metric("MSE", mse, "detail"), Metric("RMSE", PreciseNumber(mse**0.5), "detail")]


@dataclass(frozen=True, eq=False)
class Score:
    """The result of evaluating a model on the labelled samples of `data`."""

    source: str  # Origin of the samples, such as "5-fold cross-validation"
    data: Data  # Includes unlabelled samples
    indices: Array  # Indices in `data` of the scored samples
    overlap: Overlap
    verdicts: Array | None  # None for regression
    classification: ClassificationResult | None
    regression: RegressionResult | None
    noise_curve: NoiseCurve | None = None
    unknown_classes_note: str = ""  # Lists the classes that the model lacks
    # For each scored row of a table, the inputs that lie far outside the training range
    outside_inputs: Sequence[Sequence[str]] = ()

    def __len__(self) -> int:
        return len(self.indices)

    def compute_verdict_fraction(self, verdict: Verdict) -> float:
        return Percentage(np.mean(self.verdicts == verdict))

    @property
    def mistake_indices(self) -> Array:
        """Indices of the incorrect scored samples; for regression, all by decreasing error."""
        if self.verdicts is not None:
            return np.flatnonzero(self.verdicts != Verdict.CORRECT)
        assert self.regression
        return np.argsort(
            -self.regression.compute_absolute_errors(self.regression.predicted), kind="stable"
        )

    def format_target_and_prediction(self, sample_index: int) -> tuple[str, str]:
        """Format the target and the prediction of the scored sample at `sample_index`."""
        if classification := self.classification:
            return classification.classes[
                classification.true_labels[sample_index]
            ], classification.get_predicted_name(sample_index)
        assert self.regression
        target_and_prediction = (
            self.regression.actual[sample_index],
            self.regression.predicted[sample_index],
        )
        actual, predicted = (
            " ".join(format_cell(value, 4) for value in values.tolist())
            for values in target_and_prediction
        )
        return actual, predicted

    @property
    def description(self) -> str:
        return f"{self.source}, {format_count(len(self), self.data.row_noun)}"

    @property
    def main_metric(self) -> Metric:
        return self.metrics[0]

    @property
    def metrics(self) -> list[Metric]:
        """The main metric, details and baselines. The three verdict fractions sum to 100%."""
        metrics = []
        if self.verdicts is not None:
            correct, rejected, incorrect = (
                self.compute_verdict_fraction(verdict) for verdict in list(Verdict)[:3]
            )
            metrics += [
                Metric("right", correct, "main"),
                Metric("none", rejected, "detail"),
                Metric("wrong", incorrect, "detail"),
            ]
        if classification := self.classification:
            metrics += [
                Metric(_BASELINE_LABELS[name], accuracy, "baseline")
                for name, accuracy in classification.baseline_accuracies.items()
            ]
        elif regression := self.regression:
            error = regression.compute_mae(regression.predicted)
            metrics.append(Metric("mean error", error, "detail" if metrics else "main"))
            metrics += [
                Metric(_BASELINE_LABELS[name], regression.compute_mae(predictions), "baseline")
                for name, predictions in regression.baselines.items()
            ]
        return metrics

    @property
    def non_overlapping_metric(self) -> Metric:
        """The main metric on the samples that are not in the training set."""
        non_overlapping = (
            slice(None) if self.overlap.in_training_set is None else ~self.overlap.in_training_set
        )
        if self.verdicts is not None:
            return replace(
                self.main_metric,
                value=Percentage(np.mean(self.verdicts[non_overlapping] == Verdict.CORRECT)),
            )
        assert self.regression
        return replace(
            self.main_metric,
            value=compute_mean(
                self.regression.compute_absolute_errors(self.regression.predicted)[non_overlapping]
            ),
        )

    @property
    def notes(self) -> list[str]:
        """Caveats on the validity of the metrics."""
        notes = [
            self.unknown_classes_note,
            self.overlap.format_note(self.data.row_noun),
            self._format_outside_note(),
        ]
        if 0 < self.overlap.overlap_count < len(self):
            metric, count = self.non_overlapping_metric, len(self) - self.overlap.overlap_count
            notes.append(f"Of the other {count:,}, {metric.label}: {metric.formatted_value}.")
        for name, count in (
            self.classification.subsampled_baseline_counts.items() if self.classification else ()
        ):
            formatted_count = format_count(count, self.data.row_noun)
            notes.append(
                f"The {_BASELINE_LABELS[name]} score is an estimate, "
                f"from {formatted_count} at random."
            )
        return list(filter(None, notes))

    def _get_outside_rows(self) -> dict[int, Sequence[str]]:
        """Return the inputs far outside the training range, by row number in `data`, from 1."""
        return {
            int(self.indices[sample_index]) + 1: names
            for sample_index, names in enumerate(self.outside_inputs)
            if names
        }

    def _format_outside_note(self) -> str:
        if not (rows := self._get_outside_rows()):
            return ""
        names = list(dict.fromkeys(name for names in rows.values() for name in names))
        return (
            f"Far outside the training range: {format_list(names)}, "
            f"in {format_count(len(rows), 'row')} "
            f"({format_list([str(number) for number in rows], 5)}). There, the answer is a guess."
        )

    def to_summary_json(self) -> dict[str, Any]:
        """Return the summary metrics under their documented JSON keys."""
        is_overlap_known = self.overlap.in_training_set is not None
        summary: dict[str, Any] = {
            "samples": len(self),
            "unseen": self.overlap.is_held_out if is_overlap_known else None,
            "repeats": self.overlap.overlap_count if is_overlap_known else None,
        }
        if self.outside_inputs:
            rows = self._get_outside_rows()
            summary["outside"] = [{"row": row, "inputs": names} for row, names in rows.items()]
        if self.verdicts is not None:
            fractions = map(self.compute_verdict_fraction, Verdict)
            summary |= dict(zip(("right", "rejected", "wrong"), fractions, strict=False))
            summary["accuracy"] = summary["right"]
        if regression := self.regression:
            summary["mae"] = regression.compute_mae(regression.predicted)
            summary["mse"], summary["rmse"] = (
                metric.value for metric in regression.squared_error_metrics
            )
            summary["baselines"] = {
                name: regression.compute_mae(predictions)
                for name, predictions in regression.baselines.items()
            }
        if classification := self.classification:
            summary["accuracy"] = classification.compute_accuracy(classification.top_classes)
            summary |= dict.fromkeys(("nearest_neighbour", "majority"))
            summary |= classification.baseline_accuracies
            summary |= {
                f"{name}_samples": count
                for name, count in classification.subsampled_baseline_counts.items()
            }
        return summary

    def to_details_json(self) -> dict[str, Any]:
        """Return the confusion matrix, per-class metrics and noise curve under their JSON keys."""
        details: dict[str, Any] = {"source": self.source}
        if classification := self.classification:
            details["classes"] = classification.classes
            details["confusion"] = classification.count_confusions(classification.top_classes)[
                :, :-1
            ]
            details["per_class"] = {
                name: {"precision": precision, "recall": recall}
                for name, precision, recall in zip(
                    classification.classes,
                    classification.precisions,
                    classification.recalls,
                    strict=True,
                )
            }
            details["noise"] = self.noise_curve.to_json() if self.noise_curve else []
        return details


def _divide_or_nan(numerators: Array, denominators: Array) -> Array:
    return np.divide(
        numerators, denominators, out=np.full(len(numerators), np.nan), where=denominators > 0
    )


def compute_mean(values: Array) -> float:
    """Return the mean of `values`, ignoring NaN."""
    values = values[~np.isnan(values)]
    return PreciseNumber((values / len(values)).sum())  # Divide first to avoid overflow.
