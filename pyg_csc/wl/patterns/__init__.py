"""Exact counts of small patterns in a graph."""
