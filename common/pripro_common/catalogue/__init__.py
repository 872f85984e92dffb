"""The activities that can be suggested, each with its MET value, family and tags."""
