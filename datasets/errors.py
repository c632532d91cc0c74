class DataError(ValueError):
    """Data that is missing or cannot be used. The message names the cause and the remedy."""
