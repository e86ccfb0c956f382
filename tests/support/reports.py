"""A helper that writes a report without constructing a ReportRequest."""

from tui_nn.report import builder


def write_report(
    data,
    source,
    read_options,
    training_options,
    output_directory,
    *args,
    progress_callback=None,
    **kwargs,
):
    """Write a report. `args` and `kwargs` are the remaining fields of ReportRequest."""
    request = builder.ReportRequest(
        data, source, output_directory, read_options, training_options, *args, **kwargs
    )
    return builder.write_report(request, progress_callback)
