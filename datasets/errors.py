from seabench.errors import UsageError


class DataError(UsageError):
    """Data that is missing or cannot be used."""
