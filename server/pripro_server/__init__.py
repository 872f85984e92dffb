"""The recommendation service provider (RSP): it runs rounds and publishes models."""
