"""Playback of the snapshots recorded during training."""

import asyncio

import numpy as np

from tui_nn.errors import UserError
from tui_nn.ui.controller import Controller
from tui_nn.workspace.session import Session

# A higher frame rate would exceed 40 kB/s over SSH (benchmarks/app.py).
_FRAME_COUNT, _FRAME_SECONDS = 17, 0.3


def seek_snapshot(controller: Controller, offset: int) -> None:
    """Pause the playback, and add `offset` to the index of the displayed snapshot.

    A negative `offset` selects an earlier epoch. Reaching the last snapshot ends playback mode.
    """
    session = controller.session
    last_index = _get_last_snapshot_index(session)
    snapshot_index = (
        last_index if session.snapshot_index is None else session.snapshot_index
    ) + offset
    session.snapshot_index, session.playback_token = (
        None if snapshot_index >= last_index else max(0, snapshot_index),
        None,
    )
    controller.display.update_from_session()


def toggle_playback(controller: Controller) -> None:
    """Pause the playback, or start it from the displayed snapshot or the first one."""
    session = controller.session
    if session.playback_token:
        session.playback_token = None
        return
    last_index = _get_last_snapshot_index(session)
    frame_indices = np.unique(np.linspace(0, last_index, _FRAME_COUNT).round().astype(int))[:-1]
    session.playback_token = token = object()

    async def play_frames() -> None:
        for snapshot_index in [
            *frame_indices[frame_indices >= (session.snapshot_index or 0)].tolist(),
            None,
        ]:
            if session.playback_token is not token or controller.session is not session:
                return
            session.snapshot_index = snapshot_index
            controller.display.update_from_session()
            await asyncio.sleep(_FRAME_SECONDS if snapshot_index is not None else 0)
        session.playback_token = None

    controller.start_flow(play_frames())


def _get_last_snapshot_index(session: Session) -> int:
    """Return the last snapshot's index. Raise UserError if playback is not possible."""
    if session.jobs.is_training:
        raise UserError("The training is still running.", "Press t to stop it.")
    if not (session.run and session.run.model.history):
        raise UserError("There are no training snapshots to play back.", "Press t to train.")
    return len(session.run.model.history) - 1
