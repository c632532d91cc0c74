"""A request -> settings -> runs. Whatever can be wrong with a request is refused here, before any training."""
