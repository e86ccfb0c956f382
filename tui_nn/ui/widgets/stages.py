"""The header of a training step: its stage, its sample and its sign convention."""

from tui_nn.explain import STAGES, Step, StepTracer
from tui_nn.text.layout import clip_text
from tui_nn.ui.widgets.lines import Line


def draw_step_header(
    tracer: StepTracer, step: Step, stage: str, status_text: str, width: int
) -> list[Line]:
    """Draw the three header lines of `step`, with `stage` highlighted."""
    stage_spans: Line = [
        (f"[{stage_name}]", "bold accent reverse")
        if stage_name == stage
        else (f" {stage_name} ", "muted")
        for stage_name in STAGES
    ]
    return [
        [(f" Step {step.number} ", "bold"), *stage_spans, (f"  {status_text}", "bold")],
        [(clip_text(f" {tracer.title} · {tracer.config.name}", width), "")],
        [(clip_text(f" {tracer.sign_convention}", width), "muted")],
    ]
