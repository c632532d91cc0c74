"""One run, or a stack of runs -> trained models and their scores."""
