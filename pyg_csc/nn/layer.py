"""What the layers share: one weighted reduction over neighbours, for every form of a graph.

TorchScript compiles all of this but the branches under ``not torch.jit.is_scripting()``.
"""

import inspect
from typing import Any

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.nn import MessagePassing
from torch_geometric.typing import Adj, OptPairTensor, OptTensor, Size
from torch_geometric.utils import is_sparse, spmm

from pyg_csc._graph.inward import check_whole
from pyg_csc._utils.checks import check_int
from pyg_csc.nn.arguments import refuse_bias, to_edge_index
from pyg_csc.nn.precision import widened, without_autocast

_STEPS = ['message', 'aggregate', 'update']


class Layer(MessagePassing):
    """A subclass calls :meth:`_reduce`. The values of a sparse matrix are its edge weights."""

    SUPPORTS_FUSED_EDGE_INDEX = True

    def __init__(self, aggr: Any, *, bias: bool = False, **kwargs: Any) -> None:
        refuse_bias(self, bias)
        if unknown := kwargs.keys() - inspect.signature(MessagePassing.__init__).parameters.keys():
            names = ' or '.join(f'{name}=' for name in sorted(unknown))
            raise TypeError(f'{type(self).__name__} has no use for {names}: leave it out')
        super().__init__(aggr, **kwargs)

    def _set_jittable_templates(self, *args: Any, **kwargs: Any) -> None:
        """PyG writes ``propagate`` once a class, and later layers may fuse if this one does not."""
        fuse = self.fuse  # type: ignore[has-type]
        self.fuse = True
        super()._set_jittable_templates(*args, **kwargs)
        self.fuse = fuse
        self._fit_propagate()

    def _fit_propagate(self) -> None:
        """The written method takes what the nearest annotation names, and may be a base's. Where a
        subclass reads other arguments, it gets PyG's general method.
        """
        kind, method = type(self), type(self).propagate
        if not method.__module__.endswith('_propagate'):
            return
        written = list(inspect.signature(method).parameters)[2:-1]
        names = self.inspector.get_flat_param_names(_STEPS, exclude=self.special_args)
        read = {name.removesuffix('_i').removesuffix('_j') for name in names}
        if read - {*written} or ('propagate' not in vars(kind) and read != {*written}):
            kind.propagate = MessagePassing.propagate
        elif written[-2:] == ['edge_weight', 'edge_attr']:
            method.__defaults__ = (None, None, None)  # Those two and the size may be left out.

    def _ends(self, x: Tensor | OptPairTensor) -> OptPairTensor:
        """The features of the senders and of the receivers."""
        if isinstance(x, Tensor):
            return x, x
        first, second = x
        if self.flow == 'source_to_target':
            return first, second
        if second is None:
            raise ValueError("with flow='target_to_source', x[1] sends and cannot be None")
        return second, first

    def _channels(self, in_channels: int | tuple[int, int]) -> tuple[int, int]:
        """The sizes of the senders' and of the receivers' features."""
        pair = tuple(in_channels) if isinstance(in_channels, tuple | list) else (in_channels,) * 2
        first, second = (check_int('in_channels', size, -1) for size in pair)
        return (first, second) if self.flow == 'source_to_target' else (second, first)

    def _reduce(
        self,
        x: OptPairTensor,
        edge_index: Adj,
        edge_weight: OptTensor,
        size: Size,
        edge_attr: OptTensor = None,
    ) -> Tensor:
        """Aggregates the messages of ``x[0]``, the senders, at ``x[1]``, the receivers.

        A sum or a mean is taken, and returned, in float32 at least.
        """
        sender, receiver = x
        aggr = self.aggr
        if isinstance(aggr, str) and aggr in ['sum', 'add', 'mean']:
            sender = widened(sender)
        elif not torch.jit.is_scripting():
            for weight in self.aggr_module.parameters():  # A learned one has its own dtype.
                sender = sender.to(weight.dtype)
                edge_attr = None if edge_attr is None else edge_attr.to(weight.dtype)
        if size is None:
            size = self._size(sender, receiver, edge_index)
        if torch.jit.is_scripting():
            edge_index, edge_weight, size = to_edge_index(edge_index, edge_weight, size)
        else:
            if self.flow != 'source_to_target':
                check_whole(edge_index, "flow='target_to_source'", 'or flip the edges first')
            edge_index, edge_weight, size = self._fastest_form(
                sender, edge_index, edge_weight, size, edge_attr
            )
        if edge_weight is not None:
            edge_weight = edge_weight.to(sender.dtype)
        # Not the pair: PyG takes messages from its first tensor, whatever the flow.
        # propagate_type: (x: Tensor, edge_weight: OptTensor, edge_attr: OptTensor)
        return self.propagate(
            edge_index, x=sender, edge_weight=edge_weight, edge_attr=edge_attr, size=size
        )

    def _size(self, sender: Tensor, receiver: OptTensor, edge_index: Adj) -> tuple[int, int]:
        senders = receivers = sender.size(-2)
        is_forward = self.flow == 'source_to_target'
        if receiver is not None:
            receivers = receiver.size(-2)
        elif not torch.jit.is_scripting() and isinstance(edge_index, EdgeIndex):
            known = edge_index.sparse_size()[is_forward]
            receivers = receivers if known is None else known
        return (senders, receivers) if is_forward else (receivers, senders)

    def _fastest_form(
        self, x: Tensor, edge_index: Any, edge_weight: OptTensor, size: Any, edge_attr: OptTensor
    ) -> tuple[Any, OptTensor, Any]:
        """The graph as a matrix where a sparse product can serve, and else as plain edges."""
        if not self._can_fuse(x, edge_weight, edge_attr):
            return to_edge_index(edge_index, edge_weight, size)
        if is_sparse(edge_index) and edge_weight is None:
            has_repeats = getattr(edge_index, 'is_sparse', False) and not edge_index.is_coalesced()
            return (
                to_edge_index(edge_index, None, size) if has_repeats else (edge_index, None, size)
            )
        edges, edge_weight, size = to_edge_index(edge_index, edge_weight, size)
        if isinstance(edge_index, EdgeIndex) and edge_index.is_sorted_by_col:
            # A size that it was not given is only a guess from its largest id.
            return edge_index if size == edge_index.sparse_size() else edges, edge_weight, size
        return edges, edge_weight, size

    def _can_fuse(self, x: Tensor, edge_weight: OptTensor, edge_attr: OptTensor) -> bool:
        """Whether a sparse product gives the same as :meth:`message`, and torch has one."""
        return (
            self.fuse
            and self.aggr in ('sum', 'add', 'mean')
            and self.flow == 'source_to_target'
            and not self.explain
            and (edge_weight is None or not edge_weight.requires_grad)
            and edge_attr is None
            and x.dim() == 2
            and x.dtype in (torch.float32, torch.float64)
            and type(self).message is Layer.message
        )

    def _is_as_written(self) -> bool:
        """Whether no explainer, hook or patch has to see :meth:`propagate` or change its result."""
        hooks = (
            self._propagate_forward_pre_hooks,
            self._propagate_forward_hooks,
            self._message_forward_pre_hooks,
            self._message_forward_hooks,
            self._aggregate_forward_pre_hooks,
            self._aggregate_forward_hooks,
            self._message_and_aggregate_forward_pre_hooks,
            self._message_and_aggregate_forward_hooks,
            self.aggr_module._forward_pre_hooks,
            self.aggr_module._forward_hooks,
        )
        is_patched = any(name in self.__dict__ for name in _STEPS)
        if 'propagate' in self.__dict__:  # An explainer leaves the class's own there.
            is_patched |= getattr(self.propagate, '__func__', None) is not type(self).propagate
        return self.fuse and not self.explain and not any(map(len, hooks)) and not is_patched

    def message(self, x_j: Tensor, edge_weight: OptTensor, edge_attr: OptTensor) -> Tensor:
        # For an argument that was left out, PyG's general propagate passes a mark that is not None.
        if isinstance(edge_attr, Tensor):
            x_j = self._with_edge(x_j, edge_attr)
        return edge_weight.unsqueeze(-1) * x_j if isinstance(edge_weight, Tensor) else x_j

    def _with_edge(self, x_j: Tensor, edge_attr: Tensor) -> Tensor:
        raise NotImplementedError

    def message_and_aggregate(self, edge_index: Adj, x: Tensor, edge_weight: OptTensor) -> Tensor:
        if torch.jit.is_scripting():
            raise NotImplementedError  # A script has turned every matrix into edges.
        else:
            with without_autocast(x):
                if isinstance(edge_index, EdgeIndex):
                    if edge_weight is None and x.dtype != torch.float32:  # PyG's ones are float32.
                        edge_weight = x.new_ones(edge_index.size(1))
                    return edge_index.matmul(x, edge_weight, reduce=self.aggr, transpose=True)
                if isinstance(edge_index, Tensor):
                    edge_index = edge_index.to_sparse_csr()
                return spmm(edge_index.to(x.dtype), x, reduce=self.aggr)
