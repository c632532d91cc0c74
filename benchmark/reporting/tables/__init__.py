"""One kind of table a file. `catalogue` says which of them a folder gets."""
