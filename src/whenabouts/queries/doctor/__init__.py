"""Checking a store, a job file and this machine for what would keep jobs from running."""
