"""Engines run the one ServerApp and the one ClientApp over simulated phones."""
