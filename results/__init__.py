"""The committed measurements. Their `packed` files are installed with seabench, for `seabench run --shipped`."""
