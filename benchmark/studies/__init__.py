"""Many runs that answer one question: sensitivity, tuning, and the rules that choose between models."""
