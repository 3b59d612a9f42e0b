"""The unit of work: from stored rows to job states, and back."""
