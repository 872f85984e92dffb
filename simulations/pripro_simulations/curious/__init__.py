"""Privacy experiments: what a curious role can make of all that it really saw. On synthetic people only."""
