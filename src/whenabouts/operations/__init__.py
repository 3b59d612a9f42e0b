"""Requests that write."""
