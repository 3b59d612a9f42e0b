"""Tools with which an AI agent schedules its own later work."""
