"""Series whose changes are too small for float32 at their level."""

import numpy as np
import pytest

from tui_nn import Series, UserError, train
from tui_nn.export import export_model

pytest.importorskip("onnx")
METER_READINGS = np.random.default_rng(0).integers(2, 5, 100).cumsum()


@pytest.mark.parametrize("level", [123456789, 2e7, -5e9])
@pytest.mark.parametrize("length", [15, 100])
def test_onnx_export_rejects_small_steps_at_a_high_level(level, length):
    with pytest.raises(UserError, match="vary too little"):
        export_model(train(Series(level + METER_READINGS[:length]), epochs=5), ".onnx")


def test_onnx_export_gives_nan_at_a_level_that_float32_cannot_resolve():
    model = train(Series(METER_READINGS - 50), epochs=5)
    session = pytest.importorskip("onnxruntime").InferenceSession(export_model(model, ".onnx"))
    window = METER_READINGS[-model.layers[0] :]
    (outputs,) = session.run(None, {"inputs": np.float32([window, window + 123456789])})
    assert outputs[0] == pytest.approx(model.predict(window), rel=1e-5) and np.isnan(outputs[1])
