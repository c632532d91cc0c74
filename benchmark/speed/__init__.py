"""`seabench speed`: training steps beside plain PyTorch scripts, how they grow, and the waits around them."""
