"""The criteria that end a run before its last epoch."""

import math
from collections.abc import Callable
from enum import StrEnum

from tui_nn.nn.config import TrainingConfig
from tui_nn.nn.network import Network

# With training noise, one epoch can meet a criterion by chance. This many in a row must meet it.
NOISY_STREAK_EPOCHS = 20


class StopReason(StrEnum):
    """The option whose criterion ended a run. The values are stored in model files."""

    STOP_AT = "stop_at"
    MIN_WEIGHT_CHANGE = "min_weight_change"
    EARLY_STOPPING = "early_stopping"


class StopMonitor:
    """Checks the stopping criteria of one run, and keeps its best weights for early stopping."""

    def __init__(
        self,
        network: Network,
        config: TrainingConfig,
        compute_holdout_loss: Callable[[], float] | None = None,
        epoch_limit: int | None = None,
    ) -> None:
        """`epoch_limit` is the epoch that early stopping selected in an earlier stage."""
        self.reason: StopReason | None = None
        self.best_epoch: int | None = None  # Within this run; 0 for the initial weights
        self._network, self._config = network, config
        self._compute_holdout_loss, self._epoch_limit = compute_holdout_loss, epoch_limit
        self._best_loss = math.inf
        self._best_parameters = self._previous_parameters = network.parameters.copy()
        self._required_streak = NOISY_STREAK_EPOCHS if config.train_noise else 1
        self._loss_streak = self._change_streak = 0

    def check_epoch(self, epoch: int, loss: float, is_warming_up: bool) -> bool:
        """Return whether the run must stop after `epoch`, whose training loss was `loss`.

        While `is_warming_up`, small weight changes are due to the schedule, and are not counted.
        """
        config = self._config
        if config.early_stopping:
            self.record_holdout_loss(epoch)
            is_exhausted = epoch - (self.best_epoch or 0) >= config.early_stopping
            if epoch == self._epoch_limit or (self._compute_holdout_loss and is_exhausted):
                self.reason = StopReason.EARLY_STOPPING
        if config.min_weight_change is not None:
            change = abs(self._network.parameters - self._previous_parameters).max()
            self._previous_parameters = self._network.parameters.copy()
            is_small = change <= config.min_weight_change and not is_warming_up
            self._change_streak = self._change_streak + 1 if is_small else 0
            if self._change_streak >= self._required_streak:
                self.reason = StopReason.MIN_WEIGHT_CHANGE
        if config.stop_at is not None:
            self._loss_streak = self._loss_streak + 1 if loss <= config.stop_at else 0
            if self._loss_streak >= self._required_streak:
                self.reason = StopReason.STOP_AT
        return self.reason is not None

    def record_holdout_loss(self, epoch: int) -> None:
        """Keep the current weights as those of `epoch`, if their holdout loss is the lowest yet."""
        if self._compute_holdout_loss and (loss := self._compute_holdout_loss()) < self._best_loss:
            self._best_loss, self.best_epoch = loss, epoch
            self._best_parameters = self._network.parameters.copy()

    def restore_best_weights(self) -> None:
        """Set the network's weights to those of `best_epoch`, if there is one."""
        if self.best_epoch is not None:
            self._network.parameters[:] = self._best_parameters
