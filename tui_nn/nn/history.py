"""Snapshots of the weights during training, for replay."""

from tui_nn.nn.activations import Array

MAX_SNAPSHOTS = 64
MAX_HISTORY_BYTES = 32 << 20  # For all snapshots; enough for four of the largest network


class History:
    """Weight snapshots after 0, 1, 4, 9… steps, so they are densest where weights change most.

    At capacity, every second snapshot is dropped, so the total step count need not be known.
    """

    def __init__(self, parameters: Array, first_epoch: int = 0) -> None:
        self._first_epoch = first_epoch  # Epochs completed by an earlier training
        self.epochs: list[float] = []  # The fractional epoch of each snapshot
        self.parameters: list[Array] = []
        self._capacity = min(MAX_SNAPSHOTS, MAX_HISTORY_BYTES // parameters.nbytes) // 2 * 2
        self._spacing = 1

    def __len__(self) -> int:
        return len(self.epochs)

    def record_snapshot(self, epoch: float, parameters: Array) -> int:
        """Store a copy of `parameters`, and return the step at which the next snapshot is due."""
        if len(self) == self._capacity:
            del self.epochs[1::2], self.parameters[1::2]
            self._spacing *= 4
        self.epochs.append(self._first_epoch + epoch)
        self.parameters.append(parameters.copy())
        return self._spacing * len(self) ** 2

    def record_final_snapshot(self, epoch: float, parameters: Array) -> None:
        """Store the final `parameters`, replacing any snapshot at or after `epoch`."""
        final_epoch = self._first_epoch + epoch
        while self.epochs and (self.epochs[-1] >= final_epoch or len(self) == self._capacity):
            del self.epochs[-1], self.parameters[-1]
        self.record_snapshot(epoch, parameters)
