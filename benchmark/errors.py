"""The one base class of users' errors. It imports nothing, so every folder may import it."""


class UsageError(ValueError):
    """A request that cannot be carried out. The message names the cause and what to do instead."""
