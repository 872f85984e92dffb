"""Networks and optimisers that several tasks use."""
