"""Co-occurrence counts as sparse matrices, and those as graphs."""
