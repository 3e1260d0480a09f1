"""Readers for text, graphs, vectors and questions. Each also reads gzip, bzip2, xz and zip."""

from pyg_csc.io.conversion import as_graph
from pyg_csc.io.edge_list import read_edge_list
from pyg_csc.io.graphs import read_graphs
from pyg_csc.io.questions import read_questions
from pyg_csc.io.text import read_text
from pyg_csc.io.vectors import read_vectors

__all__ = [
    'as_graph',
    'read_edge_list',
    'read_graphs',
    'read_questions',
    'read_text',
    'read_vectors',
]
