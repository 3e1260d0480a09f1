"""The parts of :func:`pyg_csc.audit.benchmark`, which trains models side by side."""
