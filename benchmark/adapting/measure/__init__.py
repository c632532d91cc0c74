"""`seabench measure`: how good `adapt`, its expected range and the selection rules are, on real data."""
