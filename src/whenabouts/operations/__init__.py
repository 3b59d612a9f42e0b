"""What `Scheduler` does, one kind of request a file."""
