"""The HTTP service. `run.serve` puts its parts together."""
