"""Exact counts of small patterns in a graph, such as triangles, cycles and cliques."""
