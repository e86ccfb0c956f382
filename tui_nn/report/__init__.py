"""Results as tables and figures, which the commands print and the lab report writes."""
