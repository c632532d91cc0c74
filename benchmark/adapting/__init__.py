"""From a user's file to a model that can be shipped: `adapt`, `predict` and `export`."""
