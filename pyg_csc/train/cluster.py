"""The processes that train one model together under ``torchrun``."""

import atexit
import threading
import warnings
from collections.abc import Iterable

import torch
import torch.distributed as dist
from torch.nn import Module
from torch.nn.parallel import DistributedDataParallel

from pyg_csc._utils.process_group import is_under_torchrun

_PATIENCE = 30  # The seconds that a rank waits for the others before it warns.


class Cluster:
    """Joins the processes that ``torchrun`` started, if it did. Alone, it changes nothing."""

    def __init__(self, device: torch.device, sync_every: int, may_join: bool) -> None:
        self.rank, self.size, self.sync_every, self.device = 0, 1, sync_every, torch.device('cpu')
        self.threads = torch.get_num_threads()  # In a group, every rank uses the number of rank 0.
        self._parallel: Module | None = None
        if not (may_join and dist.is_available()):
            return
        if not dist.is_initialized() and is_under_torchrun():
            if device.type == 'cuda':
                torch.cuda.set_device(device)
            dist.init_process_group('nccl' if device.type == 'cuda' else 'gloo')
            atexit.register(_leave)
        if dist.is_initialized():
            self.rank, self.size = dist.get_rank(), dist.get_world_size()
            self.device = device if device.type == 'cuda' else self.device
            advice = 'fit is waiting for the other ranks: to train on one, pass distributed=False'
            reminder = threading.Timer(_PATIENCE, warnings.warn, [advice])
            reminder.start()
            try:
                self.threads = self.first(self.threads)
            finally:
                reminder.cancel()

    def first(self, value: int) -> int:
        """The value that rank 0 has."""
        if self.size == 1:
            return value
        tensor = torch.tensor([value], device=self.device)
        dist.broadcast(tensor, 0)
        return int(tensor)

    def total(self, *values: float) -> list[float]:
        """The sums over all ranks."""
        if self.size == 1:
            return list(values)
        tensor = torch.tensor(values, dtype=torch.float64, device=self.device)
        dist.all_reduce(tensor)
        return tensor.tolist()

    def check_same(self, code: int, what: str, remedy: str) -> None:
        """Raises on every rank, so that none is left waiting."""
        if self.total(self.first(code) != code)[0]:
            raise ValueError(f'the ranks differ in {what}: {remedy}')

    def share(self, tensors: Iterable[torch.Tensor]) -> None:
        """Gives every rank the values of rank 0."""
        for tensor in tensors if self.size > 1 else ():
            dist.broadcast(tensor.data, 0)

    def parallel(self, model: Module) -> Module:
        """The model, with its gradients averaged over the ranks."""
        if self.size > 1 and self._parallel is None:
            is_sparse = any(getattr(each, 'sparse', False) is True for each in model.modules())
            self._parallel = DistributedDataParallel(
                model, broadcast_buffers=False, find_unused_parameters=not is_sparse
            )
        return self._parallel or model


def _leave() -> None:
    if dist.is_initialized():
        dist.destroy_process_group()
