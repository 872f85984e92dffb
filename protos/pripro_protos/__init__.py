"""The gRPC services, and the limits and errors that all of them share."""
