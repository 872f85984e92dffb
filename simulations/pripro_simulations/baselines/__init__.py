"""Research baselines with no privacy. No deployment can reach them."""
