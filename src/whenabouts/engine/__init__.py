"""The tick, which fires due slots and records results; leases; pruning."""
