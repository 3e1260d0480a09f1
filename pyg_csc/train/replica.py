"""The tables of one rank, which are merged with the others' while all go on training."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

_ROWS_AT_ONCE = 1 << 14
_COMMON = 0.03  # The share of the rows that is sent in every round.
_MAX_PERIOD = 16  # The most rounds between two exchanges of a row.


class Replica:
    """Matrices with a row for each node, which each rank changes on its own.

    A row that occurs half as often is sent half as often, so about as much has changed each time.

    Args:
        count: How often each row is trained, up to a factor.
        matrices: Their changes are merged as :meth:`receive` says.
        sums: Their changes are simply added up.
    """

    def __init__(
        self, count: Tensor, matrices: Sequence[Tensor], sums: Sequence[Tensor] = ()
    ) -> None:
        self._parts = [(each, each.clone(), True) for each in matrices]
        self._parts += [(each, each.clone(), False) for each in sums]
        self.is_changed = torch.zeros(len(count), dtype=torch.uint8)
        common = count.kthvalue(len(count) - int(_COMMON * len(count))).values
        rarity = (common / count).nan_to_num(1).clamp(1, _MAX_PERIOD)
        self._period, self._round = 2 ** rarity.log2().long(), 0
        self._under_way: list[tuple[Any, ...]] = []

    def send(self, everything: bool = False) -> int:
        """Starts to exchange the rows that are due, if any rank has marked them as changed.
        Returns the bytes summed.
        """
        self._round += 1
        is_due = (torch.arange(len(self._period)) + self._round) % self._period == 0
        due = (is_due | everything).nonzero().flatten()
        is_changed = self.is_changed[due]
        dist.all_reduce(is_changed, dist.ReduceOp.MAX)
        self.is_changed[due], sent = 0, is_changed.nbytes
        for rows in due[is_changed > 0].split(_ROWS_AT_ONCE):
            for part in self._parts:
                own = part[0].index_select(0, rows)
                change = own - part[1].index_select(0, rows)
                message = torch.cat([change, change.square().sum(dim=1, keepdim=True)], dim=1)
                work = dist.all_reduce(message, async_op=True)
                self._under_way.append((work, message, rows, own, *part))
                sent += message.nbytes
            if everything:  # Nothing is trained meanwhile, so no more than this is held.
                self.receive()
        return sent

    def receive(self) -> None:
        """Waits for the rows under way. What this rank has added to them since is kept.

        Adding the ranks' changes overshoots where each found the same step, as for a frequent
        word; averaging wastes them where each found another. So a row's sum is scaled by
        Σ‖d‖² / ‖Σd‖², if that is below 1: parallel changes are averaged, and orthogonal ones added.
        """
        for work, message, rows, own, matrix, agreed, is_scaled in self._under_way:
            work.wait()
            change, squares = message[:, :-1], message[:, -1:]
            if is_scaled:
                scale = squares / change.square().sum(dim=1, keepdim=True)
                change *= scale.nan_to_num(1).clamp(max=1)
            merged = agreed.index_select(0, rows).add_(change)
            agreed.index_copy_(0, rows, merged)
            matrix.index_copy_(0, rows, matrix.index_select(0, rows).sub_(own).add_(merged))
        self._under_way.clear()
