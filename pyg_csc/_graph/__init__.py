"""PyG's forms of a graph, its attributes and names, and its adjacency lists."""
