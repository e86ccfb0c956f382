"""Tracing and grading of a single backpropagation step."""

from tui_nn.explain.equations import STAGES, Equation
from tui_nn.explain.record import LayerRecord
from tui_nn.explain.tracer import Step, StepTracer

__all__ = ["STAGES", "Equation", "LayerRecord", "Step", "StepTracer"]
