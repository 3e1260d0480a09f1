"""How the parts of L-GAL describe themselves, so that a model need not ask for their classes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from torch import Tensor
from torch.nn import Embedding

C = TypeVar('C', bound=type)

_NAMES: dict[Any, str] = {}


def named(name: str) -> Callable[[C], C]:
    """Lets a similarity, an aggregator or a loss be asked for by a name."""

    def register(kind: C) -> C:
        _NAMES[kind] = name
        return kind

    return register


def classes_by_name(base: type) -> dict[str, Any]:
    return {name: kind for kind, name in _NAMES.items() if issubclass(kind, base)}


def declares(part: Any, trait: str) -> bool:
    """Whether a part's own class sets a flag. A subclass may compute something else."""
    return vars(type(part)).get(trait, False)


class Traits(NamedTuple):
    """What ``LGAL`` must know of an aggregator. The defaults suit any layer of PyG."""

    has_sequences: bool = False  # Whether it takes sequences, in place of edges.
    num_nodes: int | None = None  # The number of ids, if it is built for one.
    tables: Sequence[Embedding] = ()  # Its own, with a row for each id.
    lr_share: float = 1.0  # The factor on the learning rate of its parameters.
    # Gives the tables of contexts and of targets, and the biases, if it brings its own.
    pretrained: Callable[[], tuple[Any, Embedding, Any]] | None = None
    # Aggregates a context anew for each candidate, if the result depends on that.
    per_candidate: Callable[[Tensor, Tensor, Tensor, Tensor], Tensor] | None = None


def traits_of(aggr: Any) -> Traits:
    return aggr.lgal_traits() if hasattr(aggr, 'lgal_traits') else Traits()
