"""The tables of one rank, which are merged with the others' from time to time."""

from collections.abc import Sequence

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
        matrices: Their changes are merged as :func:`_merge` says.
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

    def exchange(self, everything: bool = False) -> int:
        """Merges the rows that are due, if any rank has marked them as changed, and returns the
        bytes summed. Training waits: steps taken meanwhile would repeat those of the other ranks.
        """
        self._round += 1
        is_due = (torch.arange(len(self._period)) + self._round) % self._period == 0
        due = (is_due | everything).nonzero().flatten()
        is_changed = self.is_changed[due]
        dist.all_reduce(is_changed, dist.ReduceOp.MAX)
        self.is_changed[due], sent = 0, is_changed.nbytes
        for rows in due[is_changed > 0].split(_ROWS_AT_ONCE):
            sent += sum(_merge(rows, *part) for part in self._parts)
        return sent


def _merge(rows: Tensor, matrix: Tensor, agreed: Tensor, is_scaled: bool) -> int:
    """Adding the ranks' changes overshoots where each found the same step, as for a frequent word;
    averaging wastes them where each found another. So a row's sum is scaled by Σ‖d‖² / ‖Σd‖², if
    that is below 1: parallel changes are averaged, and orthogonal ones added.
    """
    before, message = agreed.index_select(0, rows), matrix.new_empty(len(rows), matrix.size(1) + 1)
    change = torch.sub(matrix.index_select(0, rows), before, out=message[:, :-1])
    message[:, -1] = change.norm(dim=1).square()
    dist.all_reduce(message)
    scale = (message[:, -1] / change.norm(dim=1).square()).nan_to_num(1).clamp(max=1)
    merged = before.addcmul_(change, scale[:, None]) if is_scaled else before.add_(change)
    agreed.index_copy_(0, rows, merged)
    matrix.index_copy_(0, rows, merged)
    return message.nbytes
