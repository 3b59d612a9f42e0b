"""The dashboard: a module for each page, and what they share to draw themselves."""
