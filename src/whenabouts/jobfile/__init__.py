"""Files that declare jobs."""
