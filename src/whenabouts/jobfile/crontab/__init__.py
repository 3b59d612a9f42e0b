"""Importing a crontab."""
