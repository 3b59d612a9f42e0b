"""A timeline's rows, one for each job."""
