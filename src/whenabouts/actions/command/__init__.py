"""The `command` action: a shell line, or a program and its arguments."""
