"""Days off from an ICS file."""
