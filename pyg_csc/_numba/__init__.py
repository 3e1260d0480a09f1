"""Compiled loops over NumPy arrays.

No loop checks bounds, so callers check ids first. All are serial and release the GIL: callers
bring their own threads, because ``parallel=True`` resets torch's thread count and kills forked
``DataLoader`` workers. Randomness comes only from a ``seed`` argument.
"""
