"""One kind of figure a file. `catalogue` says which of them a folder gets."""
