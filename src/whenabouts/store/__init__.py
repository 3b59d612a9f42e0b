"""Stores: plain SQL in batches, with no policy in it."""
