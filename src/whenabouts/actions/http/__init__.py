"""The `http` action: one request, which succeeds on a 2xx response."""
