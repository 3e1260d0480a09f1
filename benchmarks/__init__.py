"""Each module measures pyg_csc beside its peers: ``python -m benchmarks.word2vec``."""
