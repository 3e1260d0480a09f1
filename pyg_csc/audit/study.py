"""Runs an encoder on graphs and on relabelled copies, until its verdicts are sure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.data import Batch, Data

from pyg_csc.audit import batches
from pyg_csc.audit.encoder import Encoder, Watch
from pyg_csc.audit.outputs import Moments
from pyg_csc.audit.verdicts import Verdicts

_FEW_NODES = 1 << 12  # So few get all their copies at once.
_LAYER_COPIES = 8

# From an output and its batch to matrices in float64, each with the dtype that it had.
Reader = Callable[[Any, Batch], Sequence[tuple[Tensor, torch.dtype]]]


@dataclass
class Study:
    encoder: Encoder
    watch: Watch
    transform: batches.Transform | None
    batch_size: int
    generator: torch.Generator

    def outputs(
        self, graphs: list[Data], level: str, ids: ndarray, group: ndarray, num_copies: int
    ) -> Verdicts:
        """Two looks at every graph, and all ``num_copies`` at those that a finding rests on."""
        sizes = np.array([graph.num_nodes for graph in graphs])
        everyone = np.arange(len(graphs))
        owner = everyone if level == 'graph' else np.repeat(everyone, sizes)
        bulk = (sizes * 2**32 + [graph.num_edges for graph in graphs])[owner]
        moments: list[Moments] = []

        def read(out: Any, batch: Batch) -> list[tuple[Tensor, torch.dtype]]:
            return [(self.encoder.rows(out, batch, level, torch.float64), out.dtype)]

        self._run(graphs, everyone, level, read, moments, relabel=False)
        copies = np.ones(len(graphs), np.int64)
        wanted = np.full(len(graphs), num_copies if sizes.sum() <= _FEW_NODES else 2)
        while True:
            self._run(graphs, np.repeat(everyone, wanted - copies), level, read, moments)
            copies, verdicts = wanted.copy(), Verdicts(moments[0].balls(), ids, group, bulk)
            in_doubt = verdicts.partners['split'] + verdicts.partners['undecided'] > 0
            wanted[owner[in_doubt] if verdicts.balls.is_invariant else everyone] = num_copies
            if (wanted == copies).all():
                return verdicts

    def layers(self, graphs: list[Data]) -> list[tuple[str, Moments]]:
        """The name of each message-passing layer that gives a row a node, and those rows."""
        size = sum(graph.num_nodes for graph in graphs)
        names: list[str] = []
        moments: list[Moments] = []

        def read(_: Any, batch: Batch) -> list[tuple[Tensor, torch.dtype]]:
            found = [
                (name, out)
                for name, out in self.watch.layers
                if isinstance(out, Tensor) and out.shape[:1] == (batch.num_nodes,)
            ]
            names[:] = [name for name, _ in found]
            return [(out.unsqueeze(-1).flatten(1).double(), out.dtype) for _, out in found]

        index = np.repeat(np.arange(len(graphs)), _LAYER_COPIES if size else 0)
        self._run(graphs, index, 'node', read, moments, is_optional=True)
        # Layers that some batches skip, or that a transform gave other nodes, cannot be compared.
        if any((each.count != _LAYER_COPIES).any() for each in moments):
            return []
        return list(zip(names, moments, strict=False))

    def ignores(self, graphs: list[Data], key: str) -> bool:
        """Whether the labels under ``key`` differ, and yet shuffling them does nothing."""
        graphs = graphs[: self.batch_size]
        plain, mixed = batches.collate(graphs), batches.collate(graphs)
        if not isinstance(labels := plain.get(key), Tensor):
            return False
        mixed[key] = labels[torch.randperm(len(labels), generator=self.generator)]
        return not torch.equal(labels, mixed[key]) and torch.equal(
            *(
                self.encoder(batches.transformed(b, self.transform)).to_dense()
                for b in (plain, mixed)
            )
        )

    def _run(
        self,
        graphs: list[Data],
        index: ndarray,
        level: str,
        read: Reader,
        moments: list[Moments],
        relabel: bool = True,
        is_optional: bool = False,
    ) -> None:
        """Adds what ``read`` finds in the outputs on the graphs at ``index`` to ``moments``."""
        sizes = [graph.num_nodes for graph in graphs]
        start = np.r_[0, np.cumsum(sizes)]
        if relabel:  # A graph's place in a batch moves its rounding too.
            index = index[torch.randperm(len(index), generator=self.generator).numpy()]
        for part in batches.split(index.tolist(), sizes, self.batch_size):
            batch = batches.collate([graphs[i] for i in part])
            item = owner = np.array(part)
            former = batches.relabel(batch, self.generator) if relabel else None
            if level == 'node':
                local = torch.arange(batch.num_nodes) if former is None else former
                owner = owner[batch.batch.numpy()]
                item = start[owner] + (local - batch.ptr[batch.batch]).numpy()
            batch = batches.transformed(batch, self.transform)
            if level == 'node' and batch.num_nodes != len(item):
                if is_optional:
                    continue
                raise ValueError("with level='node', the transform must keep the nodes")
            self.watch.layers.clear()
            for i, (out, dtype) in enumerate(read(self.encoder(batch), batch)):
                rows = out.numpy(force=True)
                if not (is_finite := np.isfinite(rows).all(axis=1)).all():
                    if is_optional:
                        break
                    raise ValueError(
                        f'the encoder gives NaN or infinity on graph {owner[is_finite.argmin()]}: '
                        'use fewer layers, a norm or a wider dtype'
                    )
                if i == len(moments):
                    moments.append(
                        Moments(start[-1] if level == 'node' else len(graphs), rows.shape[1])
                    )
                moments[i].add(item, rows, self.watch.epsilon(dtype))
