"""`normalize_cells` as Python and as C source. Its ONNX equivalent is in `onnx_graph`."""

from tui_nn.data.normalization import (
    BLUR_WIDTH,
    MIN_ASPECT_RATIO,
    MIN_INK,
    TARGET_STD,
    Normalization,
)
from tui_nn.export import source
from tui_nn.model import Model
from tui_nn.model.preprocessing import NORMALIZATION_DESCRIPTIONS

_PYTHON_CODE = '''
def _normalize(cells):
    """Return `cells` {description}, with a peak of 1."""
    rows = [cells[start : start + {width}] for start in range(0, INPUTS, {width})]
    y_centroid, y_std = _compute_moments([sum(row) for row in rows])
    x_centroid, x_std = _compute_moments([sum(column) for column in zip(*rows)])
    y_scale = {y_scale}
    x_scale = {x_scale}
    columns = _resample_and_transpose(rows, x_centroid, x_scale)
    cells = [v for row in _resample_and_transpose(columns, y_centroid, y_scale) for v in row]
    peak = max(0, max(cells)) + {min_ink}
    return [v / peak for v in cells]


def _get_cell_centres(side):
    return [(index + 0.5) / side - 0.5 for index in range(side)]


def _compute_moments(profile):
    """Return the centroid and the standard deviation of `profile`, as fractions of its length."""
    centres, total = _get_cell_centres(len(profile)), sum(profile) + {min_ink}
    centroid = _dot(profile, centres) / total
    variance = _dot(profile, [(centre - centroid) ** 2 for centre in centres]) / total
    return centroid, math.sqrt(variance + 1 / (12 * len(profile) ** 2))


def _resample_and_transpose(lines, centroid, scale):
    """Resample each of `lines` around `centroid` with a triangular kernel, and transpose them."""
    side = len(lines[0])
    centres, width = _get_cell_centres(side), max(1 / side, scale * max({blur_width}, 1 / side))
    result = []
    for centre in centres:
        kernel = [max(0, 1 - abs(centroid + scale * centre - other) / width) for other in centres]
        # Floats kept in lists would fragment MicroPython's heap.
        result.append(array("d", [_dot(kernel, line) for line in lines]))
    return result

'''

_C_CODE = """\
enum {{ $_WIDTH = {width}, $_HEIGHT = {height} }};

/* Return the centre of cell `index` of `side` cells, from -0.5 to 0.5. */
static inline double $_get_cell_centre(int index, int side)
{{
    return (index + 0.5) / side - 0.5;
}}

/* Store the centroid of the ink along one axis in `centroid`, and return its standard deviation.
   The axis has `side` cells, `stride` apart. `profile` is scratch space for `side` values. */
static inline double $_compute_moments(
    const double *cells, int side, int stride, double *profile, double *centroid)
{{
    double total = {min_ink}, mean = 0, variance = 0;
    int i;
    for (i = 0; i < side; i++) profile[i] = 0;
    for (i = 0; i < $_INPUTS; i++) profile[i / stride % side] += cells[i];
    for (i = 0; i < side; i++) total += profile[i];
    for (i = 0; i < side; i++) mean += profile[i] / total * $_get_cell_centre(i, side);
    for (i = 0; i < side; i++) {{
        double offset = $_get_cell_centre(i, side) - mean;
        variance += profile[i] / total * offset * offset;
    }}
    *centroid = mean;
    return sqrt(variance + 1 / (12.0 * side * side));
}}

/* Return cell `index` of `line`, resampled around `centroid` with a triangular kernel. */
static inline double $_resample(
    const double *line, int side, int stride, int index, double centroid, double scale)
{{
    /* Both are in cells. */
    double position = centroid * side + scale * (index - (side - 1) / 2.0) + (side - 1) / 2.0;
    double width = fmax(1, scale * fmax({blur_width} * side, 1)), total = 0;
    int i;
    for (i = 0; i < side; i++) {{
        double distance = fabs(position - i);
        if (distance < width) total += (1 - distance / width) * line[i * stride];
    }}
    return total;
}}

/* Write `cells` to `result`, {description}, with a peak of 1.
   `line` is scratch space for one row or column. */
static inline void $_normalize(const double *cells, double *result, double *line)
{{
    double y_centroid, x_centroid, peak = 0;
    {y_std}$_compute_moments(cells, $_HEIGHT, $_WIDTH, line, &y_centroid);
    {x_std}$_compute_moments(cells, $_WIDTH, 1, line, &x_centroid);
    double y_scale = {y_scale};
    double x_scale = {x_scale};
    int i, j;
    for (i = 0; i < $_HEIGHT; i++) {{
        for (j = 0; j < $_WIDTH; j++)
            line[j] = $_resample(cells + j, $_HEIGHT, $_WIDTH, i, y_centroid, y_scale);
        for (j = 0; j < $_WIDTH; j++)
            result[i * $_WIDTH + j] = $_resample(line, $_WIDTH, 1, j, x_centroid, x_scale);
    }}
    for (i = 0; i < $_INPUTS; i++) peak = fmax(peak, result[i]);
    for (i = 0; i < $_INPUTS; i++) result[i] /= peak + {min_ink};
}}
"""


def format_python_normalization(model: Model) -> str:
    """Return the Python definition of `_normalize`, which is None if `model` has no such step."""
    if not source.get_normalized_grid(model):
        return "_normalize = None"
    return _format_template(_PYTHON_CODE, model, "max").removeprefix("\n")


def format_c_normalization(model: Model) -> str:
    """Return the C definition of `$_normalize`. `model` must have a normalization."""
    return _format_template(_C_CODE, model, "fmax")


def _format_template(template: str, model: Model, max_function: str) -> str:
    grid = source.get_normalized_grid(model)
    assert grid is not None
    fields = {"y_scale": "1.0", "x_scale": "1.0", "y_std": "", "x_std": ""}
    if model.encoding.normalization == Normalization.POSITION_AND_SIZE:
        for axis, other_axis in ("yx", "xy"):
            fields[f"{axis}_std"] = f"double {axis}_std = "
            fields[f"{axis}_scale"] = (
                f"{max_function}({axis}_std, {MIN_ASPECT_RATIO} * {other_axis}_std) / {TARGET_STD}"
            )
    return template.format(
        width=grid[0],
        height=grid[1],
        description=NORMALIZATION_DESCRIPTIONS[model.encoding.normalization],
        min_ink=MIN_INK,
        blur_width=BLUR_WIDTH,
        **fields,
    )
