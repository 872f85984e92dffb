"""Activity recognition from an accelerometer."""
