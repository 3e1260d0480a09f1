"""What audits and benchmarks share: building and calling a user's model, and result tables."""
