from functools import partial
from typing import Any, Self

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from pyg_csc._graph.adjacency import WORTH_A_THREAD
from pyg_csc._graph.kept import lists_by_target
from pyg_csc._numba.csr import signatures
from pyg_csc._numba.sequences import SequenceTable
from pyg_csc._utils.checks import MAX_NODES, check_int, check_type
from pyg_csc._utils.resources import in_ranges
from pyg_csc.wl.labels import label_rows

_FORMAT = 1
_FIRST_ROW_LABEL = -(2**63)  # Rows that are no integer are given labels from here upward.


class WLConv(torch.nn.Module):
    r"""One round of 1-WL with a colour table that lasts, in place of PyG's ``WLConv``.

    .. math:: x'_i = \mathrm{id}(x_i, \{\!\{ x_j : j \to i \}\!\})

    The calls and the colour numbers are PyG's. The table compares values and not hashes, and is
    part of ``state_dict``. It lives on the CPU. For edge labels, both directions or many rounds,
    use :func:`pyg_csc.wl.refine`. As in PyG, the table grows in eval mode too, until
    :meth:`freeze` is called. Threads may share a layer. The adjacency lists of a large
    ``edge_index`` are kept while it lives, at 12 bytes an edge, for all layers that get it.

    Shapes:
        ``x`` is ``[num_nodes]`` or ``[num_nodes, features]``, of any dtype; a one-hot row counts as
        its index. The result is ``[num_nodes]``, int64.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> edge_index = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])  # A path of three nodes.
        >>> csc.nn.WLConv()(torch.zeros(3, dtype=torch.long), edge_index)
        tensor([0, 1, 0])
    """

    frozen = False

    def __init__(self) -> None:
        super().__init__()
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Forgets all colours, and lets the table grow again."""
        self.frozen = False
        self.hashmap = SequenceTable()  # PyG's name, so that len(conv.hashmap) counts the colours.
        self._rows = SequenceTable()

    def freeze(self, mode: bool = True) -> Self:
        """Stops the table from growing, so that colours can index an ``Embedding``.

        Every colour that it has not seen then gets one id, ``num_colors - 1``. The ``state_dict``
        of a frozen layer freezes the layer that loads it.

        Example:
            >>> import torch
            >>> import pyg_csc as csc
            >>> conv, x = csc.nn.WLConv(), torch.zeros(3, dtype=torch.long)
            >>> conv(x, torch.tensor([[0], [1]]))
            tensor([0, 1, 0])
            >>> embedding = torch.nn.Embedding(conv.freeze().num_colors, 16)
            >>> conv(x, torch.tensor([[0, 2], [1, 1]]))
            tensor([0, 2, 0])
        """
        self.frozen = bool(mode)
        return self

    @property
    def num_colors(self) -> int:
        """The colours seen so far; in a frozen layer, and one more for all others."""
        return len(self.hashmap) + self.frozen

    def _number(self, table: SequenceTable, values: ndarray, ptr: ndarray) -> ndarray:
        if not self.frozen:
            shared = partial(in_ranges, worth_it=len(values) > WORTH_A_THREAD)
            return table.number(values, ptr[:-1], ptr[1:], shared)
        ids = table.find(values, ptr[:-1], ptr[1:])
        return np.where(ids < 0, len(table), ids)

    @torch._disable_dynamo  # As torch.compiler.disable, which would import the compiler at once.
    def forward(self, x: Tensor, edge_index: Any) -> Tensor:
        """The new colours. The values of a sparse matrix are ignored, as in PyG."""
        label = self._labels(check_type('x', x, Tensor, 'a tensor'))
        ptr, node, _ = lists_by_target(edge_index, len(x))
        check_int('the number of edges', len(node), 0, MAX_NODES)
        # Numba tests each signed index for a negative value, so the loop gets unsigned ones.
        ptr, node = ptr.view(np.uint32), node.view(np.uint32)
        values = np.empty(len(x) + len(node), np.int64)
        in_ranges(partial(signatures, label, ptr, node, values), len(x), len(node) > WORTH_A_THREAD)
        starts = ptr + np.arange(len(ptr))
        return torch.from_numpy(self._number(self.hashmap, values, starts)).to(x.device)

    def histogram(self, x: Tensor, batch: Tensor | None = None, norm: bool = False) -> Tensor:
        """``[num_graphs, num_colors]``: how often each graph has each colour.

        Args:
            x: Colours from :meth:`forward`.
            batch: The graph of each node; by default there is one.
            norm: Whether to scale each row to length 1.
        """
        width = self.num_colors
        if x.numel() and not 0 <= x.min() <= x.max() < width:
            raise ValueError(
                f"x must hold this layer's colours, 0 to {width - 1}, got {x.min()} to {x.max()}"
            )
        batch = torch.zeros_like(x) if batch is None else batch.to(x.device, torch.long)
        size = int(batch.max()) + 1 if batch.numel() else 1
        count = (batch * width + x).bincount(minlength=size * width).view(size, width)
        return torch.nn.functional.normalize(count.float()) if norm else count

    def _labels(self, x: Tensor) -> ndarray:
        """An int64 for each row that depends on its value alone."""
        matrix = torch.as_tensor(label_rows('x', x)).cpu()
        is_float = matrix.is_floating_point()
        rows = (matrix.double() + 0.0 if is_float else matrix.long()).numpy()
        if rows.shape[1] == 1 and not is_float and rows.min(initial=0) > -(2**62):
            return np.ascontiguousarray(rows[:, 0])
        if rows.shape[1] == 1:
            value = rows[:, 0]
            is_integer = (
                (value > -(2**62))
                & (value < 2**63)
                & ((value == value.round()) if is_float else True)
            )
        else:
            value = (rows == 1) @ np.arange(rows.shape[1])
            is_integer = (np.count_nonzero(rows, axis=1) == 1) & (rows == 1).any(axis=1)
        label = np.where(is_integer, value, 0).astype(np.int64)
        if not is_integer.all():
            keys = np.insert(rows[~is_integer].view(np.int64), 0, is_float, axis=1)
            ptr = np.arange(len(keys) + 1) * keys.shape[1]
            label[~is_integer] = _FIRST_ROW_LABEL + self._number(self._rows, keys.ravel(), ptr)
        return label

    def get_extra_state(self) -> Tensor:
        """One int64 vector: the format, then each table's count, lengths and values."""
        parts = [np.array([_FORMAT])]
        for table in (self.hashmap, self._rows):
            values, ptr = table.contents()
            parts += [np.array([len(ptr) - 1]), np.diff(ptr), values]
        return torch.from_numpy(np.concatenate(parts))

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, *args: Any) -> None:
        super()._save_to_state_dict(destination, prefix, *args)
        if self.frozen:
            destination[f'{prefix}frozen'] = torch.tensor(True)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        """PyG's layer stores nothing, and a model that was saved with it should still load."""
        state = {f'{prefix}_extra_state': self.get_extra_state()} | state_dict
        frozen = bool(state.pop(f'{prefix}frozen', self.frozen))
        super()._load_from_state_dict(state, prefix, *args)
        self.frozen = frozen

    def set_extra_state(self, state: Tensor) -> None:
        rest = state.long().flatten().numpy(force=True)
        if rest[:1].tolist() != [_FORMAT]:
            raise ValueError(
                f'the colour table has format {rest[:1].tolist()}, and this release reads format '
                f'{_FORMAT}: upgrade pyg_csc'
            )
        hashmap, rest = _read_table(rest[1:])
        self.hashmap, self._rows = hashmap, _read_table(rest)[0]


def _read_table(state: ndarray) -> tuple[SequenceTable, ndarray]:
    """A table from the start of a stored state, and what follows it."""
    count = state[0] if len(state) else -1
    lengths, rest = state[1 : 1 + count], state[1 + count :]
    ptr = np.r_[0, lengths.clip(0, len(state)).cumsum()]
    table = SequenceTable()
    if len(lengths) == count and (lengths > 0).all() and ptr[-1] <= len(rest):
        table.number(np.ascontiguousarray(rest[: ptr[-1]]), ptr[:-1], ptr[1:])
    if len(table) != count:
        raise ValueError('the stored colour table is cut short or damaged')
    return table, rest[ptr[-1] :]
