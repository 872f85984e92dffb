"""The owner's day, planned on the device with no network."""
