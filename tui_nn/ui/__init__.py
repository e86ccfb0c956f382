"""The Textual app. Imports nothing here, since the worker process lives in this package too."""
