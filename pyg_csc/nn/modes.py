from collections.abc import Iterator
from contextlib import contextmanager

from torch.nn import Module


@contextmanager
def in_mode(module: Module, training: bool) -> Iterator[None]:
    """Puts a module in training or eval mode for a while. Each part then gets its own mode back."""
    modes = {part: part.training for part in module.modules()}
    module.train(training)
    try:
        yield
    finally:
        module.train(modes[module])  # An override of train may do more than set the flags.
        for part, mode in modes.items():
            part.training = mode
