"""Telling people of failures and misses, through Apprise."""
