"""The owner's week: a safety filter, then a ranking, then a dose. All of it stays on the device."""
