"""Undo of flipped cells in the drawing."""

from tui_nn.workspace.drawing_buffer import DrawingBuffer


def test_undo_reverts_flips_and_keeps_later_edit():
    drawing = DrawingBuffer(3, 1)
    drawing.flip_cells([(0, 0), (0, 1)])
    drawing.cells[0, 2] = 1
    assert drawing.undo_noise()
    assert drawing.cells.tolist() == [[0, 0, 1]]
    assert not drawing.undo_noise()
