class UsageError(ValueError):
    """A request that cannot be carried out. The message names the cause and the valid choices."""
