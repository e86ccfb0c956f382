"""File containers: text encodings, workbooks, ARFF and NumPy files."""
