"""How hot functions are compiled, alone or in a stack. Nothing here changes a result beyond rounding."""
