"""The child process that runs long jobs."""
