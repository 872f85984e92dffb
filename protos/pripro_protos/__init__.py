"""The place for gRPC service definitions. The simulator needs none."""
