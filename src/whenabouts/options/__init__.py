"""Options as people give them, turned into the plain values that the store holds."""
