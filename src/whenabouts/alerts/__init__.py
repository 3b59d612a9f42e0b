"""Telling the log, listeners and alert receivers how slots ended."""
