"""Attention over complete graphs: dense, with torch's fused kernel, and never as an edge list."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import GELU, Embedding, Identity, LayerNorm, Linear, ModuleList, Parameter, Sequential
from torch.nn.functional import scaled_dot_product_attention

from pyg_csc._store.descriptions import Configurable
from pyg_csc._utils.checks import check_int
from pyg_csc._utils.resources import check_network
from pyg_csc.nn.traits import Traits

_STD = 0.02


class SequenceAggregator(Configurable, torch.nn.Module):
    """The base of the aggregators that ``LGAL`` takes with ``Sentences`` or ``Patches``.

    Example:
        >>> import pyg_csc as csc
        >>> class SumOfTheRest(csc.nn.SequenceAggregator):
        ...     def forward(self, x, pos, is_node, is_masked):
        ...         return x.sum(dim=1, keepdim=True).expand_as(x)  # Masked tokens are zeros.
        >>> corpus = csc.data.Corpus.from_sentences([['the', 'red', 'fox', 'ran']] * 50)
        >>> model = csc.models.LGAL(csc.loader.Sentences(corpus), aggr=SumOfTheRest())
        >>> model(next(iter(model.loader()))).backward()
    """

    def forward(self, x: Tensor, pos: Tensor, is_node: Tensor, is_masked: Tensor) -> Tensor:
        """A vector for each node, from all nodes of its sequence.

        Args:
            x: ``[sequences, length, d]``: the tokens' vectors; zeros where masked or padded.
            pos: ``[sequences, length, axes]``: their positions.
            is_node: ``[sequences, length]``: false for the padding at the end.
            is_masked: ``[sequences, length]``: true for a target.
        """
        raise NotImplementedError

    def reset_parameters(self) -> None:
        """Draws the parameters anew, from torch's generator."""

    def lgal_traits(self) -> Traits:
        return Traits(has_sequences=True)


class TransformerAggregator(SequenceAggregator):
    r"""A stack of attention layers. A target enters it as a mask vector, at its own position.

    Positions enter twice: as learned vectors, and as rotations of the queries and keys, with which
    a small model finds a token's neighbours in far fewer steps.

    Reference: Theorem 6.2 of `Desai et al., 2021 <https://openreview.net/forum?id=PC8u74o7xc2>`_.

    Args:
        channels: The length of a vector.
        grid: How many positions there are along each axis: ``samples.grid``.
        num_layers: The depth.
        num_heads: The heads in a layer; by default one for every 32 channels.
        linear: Whether to use the stack of Theorem 6.2, :math:`H \leftarrow H + A H W`: one head,
            and no norm, feed-forward part or output bias. Otherwise it is a pre-norm transformer.

    Example:
        >>> import pyg_csc as csc
        >>> corpus = csc.data.Corpus.from_sentences([['the', 'red', 'fox', 'ran']] * 50)
        >>> samples = csc.loader.Sentences(corpus)
        >>> aggr = csc.nn.TransformerAggregator(32, samples.grid, num_layers=1)
        >>> model = csc.models.LGAL(samples, aggr=aggr, loss='softmax', embedding_dim=32)
        >>> model.encode(['the red fox'])[0].shape
        torch.Size([3, 32])
    """

    def __init__(
        self,
        channels: int,
        grid: Sequence[int],
        num_layers: int = 2,
        num_heads: int | None = None,
        *,
        linear: bool = False,
    ) -> None:
        super().__init__()
        # With gradients and Adam's two moments.
        check_network(num_layers, channels, 4 * (3 if linear else 12), 'channels')
        self.channels, self.grid = check_int('channels', channels), tuple(grid)
        if num_heads is None:
            most = 1 if linear else max(channels // 32, 1)
            num_heads = max(h for h in range(1, most + 1) if channels % h == 0)
        if channels % check_int('num_heads', num_heads) or (linear and num_heads > 1):
            raise ValueError(
                f'num_heads must divide channels={channels}, and be 1 if linear, got {num_heads}'
            )
        self.num_layers, self.num_heads, self.linear = num_layers, num_heads, linear
        self.mask = Parameter(torch.empty(channels))
        self.positions = ModuleList(Embedding(check_int('grid', n), channels) for n in grid)
        self.layers = ModuleList(_Block(channels, num_heads, linear) for _ in range(num_layers))
        self.norm = Identity() if linear else LayerNorm(channels)
        self._pairs = channels // num_heads // (2 * len(self.grid))  # Rotated, for each axis.
        self.reset_parameters()

    def reset_parameters(self) -> None:
        torch.nn.init.normal_(self.mask, std=_STD)
        for module in self.modules():
            if isinstance(module, Embedding):
                torch.nn.init.normal_(module.weight, std=_STD)
            elif isinstance(module, Linear | LayerNorm):
                module.reset_parameters()
        for layer in self.layers:
            layer.start_small()  # type: ignore[operator]

    def forward(self, x: Tensor, pos: Tensor, is_node: Tensor, is_masked: Tensor) -> Tensor:
        h = torch.where(is_masked.unsqueeze(-1), self.mask, x)
        for axis, table in enumerate(self.positions):
            h = h + table(pos[..., axis])
        # From a radian a step down to about a radian across the whole grid.
        exponent = torch.linspace(0, -1, self._pairs, device=x.device)
        angle = (pos.unsqueeze(-1) * max(self.grid) ** exponent).flatten(2).unsqueeze(1)
        turn = (angle.cos().to(h.dtype), angle.sin().to(h.dtype))
        for layer in self.layers:
            h = layer(h, turn, is_node[:, None, None])
        return self.norm(h)


class _Block(torch.nn.Module):
    def __init__(self, channels: int, num_heads: int, linear: bool) -> None:
        super().__init__()
        self.num_heads = num_heads
        self.norm = Identity() if linear else LayerNorm(channels)
        self.query, self.key = Linear(channels, channels), Linear(channels, channels)
        self.value = Linear(channels, channels, bias=False)
        self.out = Identity() if linear else Linear(channels, channels)
        wide = 4 * channels
        self.feed_forward = (
            None
            if linear
            else Sequential(
                LayerNorm(channels), Linear(channels, wide), GELU(), Linear(wide, channels)
            )
        )

    def start_small(self) -> None:
        """Adds little to the tokens' own vectors; and with equal biases, attends to near ones."""
        for part in (self.query, self.key):
            torch.nn.init.ones_(part.bias)
        if self.feed_forward is not None:
            for last in (self.out, self.feed_forward[-1]):
                for parameter in last.parameters():
                    parameter.data *= 0.1

    def forward(self, h: Tensor, turn: tuple[Tensor, Tensor], is_node: Tensor) -> Tensor:
        normed = self.norm(h)
        h = h + self.out(self.attend(normed, self.value(normed), turn, is_node))
        return h if self.feed_forward is None else h + self.feed_forward(h)

    def attend(
        self, h: Tensor, value: Tensor, turn: tuple[Tensor, Tensor], is_node: Tensor
    ) -> Tensor:
        query, key, value = (
            each.unflatten(-1, (self.num_heads, -1)).transpose(1, 2)
            for each in (self.query(h), self.key(h), value)
        )
        mixed = scaled_dot_product_attention(
            _rotate(query, *turn), _rotate(key, *turn), value, is_node
        )
        return mixed.transpose(1, 2).flatten(2)


def _rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    n = cos.size(-1)
    a, b, rest = x.split([n, n, x.size(-1) - 2 * n], dim=-1)
    return torch.cat([a * cos - b * sin, a * sin + b * cos, rest], dim=-1)
