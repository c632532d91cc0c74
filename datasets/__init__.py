"""Files -> `Dataset`: domains of windows, their labels and their splits."""
