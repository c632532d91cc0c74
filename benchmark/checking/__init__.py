"""`seabench check`: what must hold of every method, tried on a tiny problem."""
