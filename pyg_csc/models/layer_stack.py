"""What ``StableNet`` and ``CSCNet`` share: inference by layers that equals ``forward``."""

import copy
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader
from torch_geometric.nn.models.basic_gnn import BasicGNN
from torch_geometric.typing import OptTensor
from tqdm.auto import tqdm

from pyg_csc._graph.adjacency import adjacency_lists
from pyg_csc._graph.edges import edges_of
from pyg_csc._utils.checks import check_type


class _Block(NamedTuple):
    """Some nodes, with the edges that a layer reads to give their outputs."""

    n_id: Tensor
    targets: Tensor  # As places in n_id.
    edge_index: Any
    edge_weight: OptTensor
    edge_attr: OptTensor

    def to(self, device: Any) -> '_Block':
        return _Block(*self[:2], *(None if each is None else each.to(device) for each in self[2:]))


class LayerStack(BasicGNN):
    """PyG's ``inference`` drops the edges' weights and features, and normalises each batch."""

    @torch.no_grad()
    def inference(
        self,
        loader: NeighborLoader,
        device: str | torch.device | None = None,
        embedding_device: str | torch.device = 'cpu',
        progress_bar: bool = False,
        cache: bool = False,
    ) -> Tensor:
        """The output for all nodes, computed one layer and one batch at a time.

        With ``num_neighbors=[-1]`` it equals ``forward`` on ``loader.data`` with its
        ``edge_weight``, its ``batch`` and, given an ``edge_dim``, its ``edge_attr``.

        Args:
            loader: A ``NeighborLoader`` of one hop from all nodes.
            device: Where the layers run; by default where they are.
            embedding_device: Where the states of all nodes are kept and normalised.
            progress_bar: Whether to show one.
            cache: Whether the batches are kept on ``device`` for the next layer.
        """
        blocks, conv = self._blocks(loader), self.convs[0]
        device = next(conv.parameters()).device if device is None else device
        kept = [block.to(device) for block in blocks()] if cache else None
        bar = tqdm(desc='Inference', total=self.num_layers * len(loader), disable=not progress_bar)

        def in_blocks(conv: Any) -> Callable[..., Tensor]:
            def layer(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
                out = None
                for block in kept or blocks():
                    n_id, targets, edge_index, weight, attr = block.to(device)
                    rows = x.index_select(0, n_id.to(x.device)).to(device)
                    rows = conv(rows, edge_index, weight, edge_attr=attr)[targets].to(x.device)
                    out = rows.new_empty(len(x), rows.size(1)) if out is None else out
                    out[n_id[targets]] = rows
                    bar.update()
                return out  # type: ignore[return-value]

            return layer

        # All else is left to forward, on a copy of the model that lacks only the layers.
        rest = copy.deepcopy(self, {id(self.convs): torch.nn.Identity()}).to(embedding_device)
        del rest.convs
        rest.convs = list(map(in_blocks, self.convs))
        x, batch = loader.data.x.to(embedding_device), loader.data.get('batch')
        with bar:
            x = x if x.layout == torch.strided else x.to_sparse_coo()
            return rest(x, None, batch=None if batch is None else batch.to(embedding_device))

    def _blocks(self, loader: Any) -> Callable[[], Iterable[_Block]]:
        check_type('loader', loader, NeighborLoader, 'a NeighborLoader')
        data, conv = check_type('loader.data', loader.data, Data, 'a Data'), self.convs[0]
        hops, seeds = loader.node_sampler.num_neighbors.values, loader.input_data.node
        if self.training:
            raise ValueError('inference needs a model in evaluation mode: call eval() first')
        if len(hops) != 1 or len(seeds.unique()) != data.num_nodes or loader.drop_last:
            raise ValueError(
                'inference needs a loader of one hop from all nodes: use NeighborLoader(data, '
                '[-1], batch_size=4096), with no input_nodes or drop_last'
            )
        has_attr = conv.edge_dim is not None
        reads_out = conv.directed or conv.flow != 'source_to_target'
        if hops[0] == -1 and loader.transform is None and loader.transform_sampler_output is None:
            return _whole_neighborhoods(data, loader.batch_size or 1, has_attr, reads_out)
        if reads_out:
            raise ValueError(
                'this model reads the edges that leave a node, which a sampled batch does not '
                'keep: give the loader num_neighbors=[-1] and no transform'
            )
        if 'n_id' in data and not torch.equal(data.n_id.cpu(), torch.arange(data.num_nodes)):
            raise ValueError("data.n_id hides the rows of the loader's batches: delete it")
        return lambda: (
            _Block(
                batch.n_id,
                torch.arange(batch.batch_size),
                batch.adj_t if 'adj_t' in batch else batch.edge_index,
                None if 'adj_t' in batch else batch.edge_weight,
                batch.edge_attr if has_attr else None,
            )
            for batch in loader
        )


def _whole_neighborhoods(
    data: Data, batch_size: int, has_attr: bool, reads_out: bool
) -> Callable[[], Iterator[_Block]]:
    """Runs of nodes with all the edges into them, and if need be out of them."""
    source, target, value, size = edges_of(Data(adj_t=data.adj_t) if 'adj_t' in data else data)
    u, v = source.numpy(force=True), target.numpy(force=True)
    sides = [adjacency_lists(end, np.arange(len(u)), size) for end in (v, u)[: 1 + reads_out]]
    extras = value if 'adj_t' in data else data.edge_weight, data.edge_attr if has_attr else None

    def blocks() -> Iterator[_Block]:
        for start in range(0, size, batch_size):
            nodes = np.arange(start, min(start + batch_size, size))
            drawn = [
                e_id[ptr[start] : ptr[start + len(nodes)]].astype(int) for ptr, e_id, _ in sides
            ]
            e_id = np.union1d(*drawn) if reads_out else drawn[0]
            n_id, place = torch.from_numpy(np.r_[nodes, u[e_id], v[e_id]]).unique(
                return_inverse=True
            )
            weight, attr = (
                None if each is None else each[torch.from_numpy(e_id)] for each in extras
            )
            yield _Block(n_id, place[: len(nodes)], place[len(nodes) :].view(2, -1), weight, attr)

    return blocks
