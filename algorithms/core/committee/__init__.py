"""The parts of Auto: what it learns from a source, and how it fits that to a target."""
