"""The running scheduler: the tick, leases, workers, reports and pruning."""
