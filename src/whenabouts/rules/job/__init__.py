"""A job's life as transitions of its state.

Each transition reads only its arguments, changes only the `JobState` that it is given, and notes
history on the `TransitionContext`. The caller stores both in one transaction.
"""
