"""Reading the command line: commands, flags, their values and their completion."""
