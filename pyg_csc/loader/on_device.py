"""The twins in plain torch of the compiled samplers, so that a GPU draws its own examples.

They follow the same distributions, with other random numbers. The host waits for the device a few
times for each block, and never within one.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from pyg_csc.loader.neighbors import Neighbors
from pyg_csc.loader.samples import Samples
from pyg_csc.loader.walks import Walks
from pyg_csc.loader.windows import SPAN, Windows
from pyg_csc.sampler.seeds import derive_seed

# The targets, how many nodes each one's context has, and those nodes end to end.
Drawn = tuple[Tensor, Tensor, Tensor]

_MAX_TOKENS = 1 << 28  # Subsampling a corpus takes about 30 bytes a token for a moment.
_MAX_BIAS = 64  # Between p, 1 and q. Beyond it, too many proposals would be rejected.
_BLOCKS_AT_ONCE = 64  # Of walks.


def device_sampler(
    samples: Samples, device: torch.device, epoch_seed: int
) -> Callable[[int], Drawn] | None:
    """A function from a block's number to its examples, or None where only the host can draw."""
    if type(samples) is Windows and samples.corpus.num_tokens <= _MAX_TOKENS:
        return _Text(samples, device, epoch_seed)
    if type(samples) is Walks:
        bias = (samples.walk.p, 1, samples.walk.q)
        return _Walks(samples, device, epoch_seed) if max(bias) <= _MAX_BIAS * min(bias) else None
    if type(samples) is Neighbors and samples.num_neighbors > 0:
        return _Neighbors(samples, device, epoch_seed)
    return None


class _Sampler:
    def __init__(self, samples: Samples, device: torch.device, seed: int) -> None:
        self.samples, self.device, self.seed = samples, device, seed
        self.generator = torch.Generator(device).manual_seed(seed)

    def units(self, block: int) -> Tensor:
        """Also starts the block's own random numbers."""
        self.generator.manual_seed(derive_seed(self.seed, 1, block))
        return torch.from_numpy(self.samples._units(block, self.seed, shuffle=True)).to(self.device)

    def uniform(self, *shape: int, dtype: torch.dtype = torch.float64) -> Tensor:
        return torch.rand(shape, generator=self.generator, device=self.device, dtype=dtype)

    def slide(self, ids: Tensor, line: Tensor, centre: Tensor, samples: Windows | Walks) -> Drawn:
        """The windows around some places of ``ids``. None crosses to another ``line``."""
        most = min(samples.window, len(ids))
        offset = torch.arange(-most, most + 1, device=self.device)
        reach = (
            (self.uniform(len(centre), 1) * samples.window).long() + 1 if samples.shrink else most
        )
        wanted, target = centre[:, None] + offset, ids[centre].long()
        place = wanted.clamp(0, max(len(ids) - 1, 0))
        is_in = (place == wanted) & (line[place] == line[centre, None]) & (offset.abs() <= reach)
        is_in &= ids[place] != target[:, None] if samples.exclude_self else offset != 0
        size = is_in.sum(dim=1)
        return target[size > 0], size[size > 0], ids[place[is_in]].long()


class _Text(_Sampler):
    samples: Windows

    def __init__(self, samples: Windows, device: torch.device, seed: int) -> None:
        super().__init__(samples, device, seed)
        ids, offsets = samples.corpus.ids.to(device), samples.corpus.offsets.to(device)
        keep = torch.from_numpy(samples._keep).to(device).index_select(0, ids)
        place = (self.uniform(len(ids), dtype=torch.float32) < keep).nonzero().flatten()
        self.ids, self.line = (
            ids[place],
            torch.searchsorted(offsets, place, right=True, out_int32=True),
        )
        self.start = torch.searchsorted(
            place, torch.arange(0, len(ids) + SPAN, SPAN, device=device)
        )

    def __call__(self, block: int) -> Drawn:
        units = self.units(block)[:, None]
        centre = self.start[units] + torch.arange(SPAN, device=self.device)
        return self.slide(self.ids, self.line, centre[centre < self.start[units + 1]], self.samples)


class _Graph(_Sampler):
    def __init__(self, samples: Walks | Neighbors, device: torch.device, seed: int) -> None:
        super().__init__(samples, device, seed)
        graph = samples.walk._graph if isinstance(samples, Walks) else samples._graph
        self.ptr, self.neighbor, share = (torch.from_numpy(each).to(device) for each in graph)
        self.degree = self.ptr.diff()
        self.source = torch.repeat_interleave(self.degree)
        self.cumulative = self.source + share if len(share) else None

    def step(self, node: Tensor) -> Tensor:
        """A neighbour of each node, by weight. Each must have one."""
        point = self.uniform(*node.shape)
        if self.cumulative is None:
            arc = self.ptr[node] + (point * self.degree[node]).long()
        else:
            arc = torch.searchsorted(self.cumulative, node + point, right=True)
        return self.neighbor[arc.clamp(self.ptr[node], self.ptr[node + 1] - 1)].long()


class _Neighbors(_Graph):
    samples: Neighbors

    def __call__(self, block: int) -> Drawn:
        targets, amount = self.degree.nonzero().flatten(), self.samples.num_neighbors
        target = targets[self.units(block) % len(targets)]
        return target, torch.full_like(target, amount), self.step(target.repeat_interleave(amount))


class _Walks(_Graph):
    samples: Walks

    def __init__(self, samples: Walks, device: torch.device, seed: int) -> None:
        super().__init__(samples, device, seed)
        self.arcs = self.source * samples.num_nodes + self.neighbor  # Sorted.
        self.walks: dict[int, Tensor] = {}

    def __call__(self, block: int) -> Drawn:
        if block not in self.walks:
            first = block - block % _BLOCKS_AT_ONCE
            blocks = range(first, min(first + _BLOCKS_AT_ONCE, self.samples._num_blocks))
            starts = [self.units(each) % self.samples.num_nodes for each in blocks]
            self.generator.manual_seed(derive_seed(self.seed, 2, first))
            self.walks = dict(
                zip(blocks, self.walk(torch.cat(starts)).split(list(map(len, starts))), strict=True)
            )
        self.units(block)
        line, place = (self.walks[block] >= 0).nonzero().T
        return self.slide(
            self.walks[block][line, place],
            line,
            torch.arange(len(line), device=self.device),
            self.samples,
        )

    def walk(self, start: Tensor) -> Tensor:
        """A row for each walk, with -1 after a dead end."""
        walk = self.samples.walk
        nodes = torch.full((len(start), walk.walk_length), -1, device=self.device)
        nodes[:, 0], least = start, min(walk.p, 1, walk.q)
        for t in range(1, walk.walk_length):
            waiting = (
                ((nodes[:, t - 1] >= 0) & (self.degree[nodes[:, t - 1]] > 0)).nonzero().flatten()
            )
            while len(waiting):
                nodes[waiting, t] = proposal = self.step(nodes[waiting, t - 1])
                if t == 1 or walk.p == walk.q == 1:
                    break
                previous = nodes[waiting, t - 2]
                arc = previous * self.samples.num_nodes + proposal
                is_near = (
                    self.arcs[torch.searchsorted(self.arcs, arc).clamp(max=len(self.arcs) - 1)]
                    == arc
                )
                bias = torch.where(
                    proposal == previous, 1 / walk.p, torch.where(is_near, 1, 1 / walk.q)
                )
                waiting = waiting[self.uniform(len(waiting)) >= bias * least]
        return nodes
