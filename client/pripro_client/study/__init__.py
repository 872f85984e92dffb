"""Taking part in a deployed study. This is the only part of the device that uses the network."""
