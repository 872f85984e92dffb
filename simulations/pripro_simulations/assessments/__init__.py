"""How good each published model is, beside its baselines, on people who took no part."""
