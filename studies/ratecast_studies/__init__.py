"""Evidence: out-of-time evaluation against baselines."""
