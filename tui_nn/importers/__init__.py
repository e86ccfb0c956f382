"""Format detection and loading of data files, including those written by other programs."""
