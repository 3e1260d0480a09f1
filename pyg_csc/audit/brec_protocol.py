"""The protocol of BREC (Wang and Zhang, 2024), with the constants of its ``base/test_BREC.py``."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import torch
from pandas import DataFrame
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Batch, Data
from tqdm.auto import tqdm

from pyg_csc._graph.encoder import Encoder
from pyg_csc._study.batches import as_list, collate
from pyg_csc._study.result import Parts, Result
from pyg_csc._study.runs import as_seeds
from pyg_csc._study.tables import make_table
from pyg_csc._utils.checks import check_int, check_positive, check_type
from pyg_csc._utils.seeds import derive_seed, seeded_torch
from pyg_csc._utils.text import counted
from pyg_csc.audit.attributes import names_in
from pyg_csc.audit.copies import Transform, batch_of_one, relabel, transformed
from pyg_csc.audit.failures import report_failing_graph
from pyg_csc.audit.hooks import eager_full_precision

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COPIES, _WIDTH, _THRESHOLD, _GOOD_LOSS = 32, 16, 72.34, 0.2
_SEEDS = range(100, 1001, 100)  # Those of its base/test_BREC_search.py.


@dataclass(frozen=True, repr=False)
class BRECResult(Result):
    """What :func:`brec` returns, with an entry for each pair. Its table has a row a category.

    The entries are those of the seed with the best score. A pair is reliable if it is in every run.

    Attributes:
        t2: The T² statistic between copies of its two graphs.
        t2_reliability: That between copies of one of them, which should be small.
        categories: Its first graph's ``category``, or ``'all'``.
        runs: The result of each seed.
        given: The attributes that the graphs came with, and that their copies therefore share.

    Example:
        >>> from torch_geometric.nn import GIN
        >>> import pyg_csc as csc
        >>> result = csc.audit.brec(lambda: GIN(1, 16, 2), csc.datasets.CFI()[:2], epochs=0)
        >>> len(result.t2), len(result.runs), result.score
        (1, 10, 0)
    """

    t2: Tensor
    t2_reliability: Tensor
    categories: list[str]
    runs: dict[int, 'BRECResult'] = field(default_factory=dict)
    given: tuple[str, ...] = ()

    @property
    def is_separated(self) -> Tensor:
        return (self.t2 > _THRESHOLD) & ~torch.isclose(self.t2, self.t2_reliability, atol=1e-6)

    @property
    def is_reliable(self) -> Tensor:
        found = [run.t2_reliability for run in (self, *self.runs.values())]
        return (torch.stack(found) < _THRESHOLD).all(dim=0)

    @property
    def is_comparable(self) -> bool:
        """Whether it counts by BREC's rules: with ten seeds, and no reliability failure in any.

        Features must also be computed on each relabelled copy, by ``transform``.
        """
        return not self._objections()

    @property
    def score(self) -> int:
        """BREC's "real correct": the separated pairs less the unreliable ones."""
        return int(self.is_separated.sum() - (~self.is_reliable).sum())

    def draw(self) -> 'Figure':
        """The separated and the unreliable pairs of each category."""
        from pyg_csc.plot.tables import draw_bars

        title = f"BREC's protocol on {counted(len(self.t2), 'pair')}"
        title += '' if self.is_comparable else ': NOT comparable'
        return draw_bars(self._table().set_index('category')[['separated', 'unreliable']], title)

    def to_dict(self) -> dict[str, Any]:
        """The score, the table, and each pair's entries."""
        names = ('t2', 't2_reliability', 'is_separated', 'is_reliable')
        pairs = {name: getattr(self, name).tolist() for name in names}
        return {
            'score': self.score,
            'is_comparable': self.is_comparable,
            'scores': {str(seed): run.score for seed, run in self.runs.items()},
            'summary': self._table().to_dict('records'),
            'categories': self.categories,
        } | pairs

    def _objections(self) -> list[str]:
        found, failures = [], int((~self.is_reliable).sum())
        if len(self.runs) != len(_SEEDS):
            found += [f'it has {counted(len(self.runs) or 1, "seed")}, and BREC asks for ten']
        if failures:
            found += [f'the reliability check fails on {counted(failures, "pair")}']
        if self.given:
            found += [f'{", ".join(self.given)} came with the graphs, and not from transform=']
        return found

    def _parts(self) -> Parts:
        scores = [run.score for run in self.runs.values()]
        lines = [f'The best of {len(scores)} seeds, which score {scores}.'] * (len(scores) > 1)
        if objections := self._objections():
            lines += [f'NOT comparable with published counts: {"; ".join(objections)}.']
        return [lines, self._table()]

    def _table(self) -> DataFrame:
        rows, verdict = [], 'yes' if self.is_comparable else 'NO'
        for name in dict.fromkeys([*self.categories, 'all']):
            mask = torch.tensor([name in (each, 'all') for each in self.categories])
            counts = (mask, mask & self.is_separated, mask & ~self.is_reliable)
            rows.append((name, *(int(each.sum()) for each in counts), verdict))
        return make_table(rows, ('category', 'pairs', 'separated', 'unreliable', 'comparable'))


def brec(
    make_model: Callable[[], Module],
    graphs: Any,
    *,
    transform: Transform | None = None,
    epochs: int = 20,
    lr: float = 1e-4,
    weight_decay: float = 1e-4,
    batch_size: int = 16,
    seed: int | Iterable[int] = _SEEDS,
    progress: bool | None = None,
) -> BRECResult:
    """Scores a model as BREC does: with ten seeds, of which none may fail the reliability check.

    For each pair a new model learns to lower the cosine between 32 relabellings of each graph.
    The pair is separated if T² between their outputs exceeds 72.34. That statistic divides by the
    noise, so it misses a gap without noise and finds a steady bias of rounding: to learn what a
    model can tell apart, use :func:`compare`.

    Reference: `Wang and Zhang, 2024 <https://arxiv.org/abs/2304.07702>`_.

    Args:
        make_model: Makes an untrained model with 16 outputs, of a kind that ``compare`` takes.
        graphs: Graphs 2p and 2p + 1 are pair p, as in :class:`pyg_csc.datasets.BREC`.
        transform: Applied to each relabelled graph, once.
        epochs: The most passes over a pair's copies. A mean loss below 0.2 ends them.
        lr: Adam's learning rate.
        weight_decay: Adam's weight decay.
        batch_size: The graphs in a batch; an even number.
        seed: One for each run; by default BREC's ten. With a pair's number, it fixes that pair's
            model and copies. A single one gives a quick result that is not comparable.
        progress: Whether to show a bar on stderr; by default in a terminal.

    Example:
        >>> from torch_geometric.nn import GIN
        >>> import pyg_csc as csc
        >>> pair = csc.datasets.CFI()[:2]  # 1-WL cannot distinguish them, so GIN cannot.
        >>> csc.audit.brec(lambda: GIN(1, 16, 2), pair, epochs=1, seed=0).score
        0
    """
    graphs = as_list(graphs)
    if len(graphs) % 2 or check_int('batch_size', batch_size, 2) % 2:
        raise ValueError(
            f'the number of graphs and batch_size must be even, got {len(graphs)} and {batch_size}'
        )
    if isinstance(make_model, Module) or not callable(make_model):
        raise TypeError('make_model must make a new model in each call, as lambda: GIN(...) does')
    check_int('epochs', epochs, 0)
    seeds = as_seeds(seed if isinstance(seed, Iterable) else [seed])
    settings = {
        'lr': check_positive('lr', lr),
        'weight_decay': check_positive('weight_decay', weight_decay, or_zero=True),
    }

    def copies(pair: list[Data]) -> list[Batch]:
        order = pair * _COPIES
        parts = [collate(order[i : i + batch_size]) for i in range(0, len(order), batch_size)]
        for part in parts:  # BREC stores its copies as graph6, which sorts their edges.
            relabel(part, torch.default_generator, sort_edges=True)
        return [transformed(part, transform) for part in parts]

    def statistics(index: int) -> list[float]:
        pair = graphs[2 * index : 2 * index + 2]
        named = [(f'graph {2 * index + i}', graph) for i, graph in enumerate(pair)]
        model = check_type('make_model()', make_model(), Module, 'a torch.nn.Module')
        prepared = functools.partial(batch_of_one, transform=transform)
        with report_failing_graph('the transform', prepared, named):
            both, one = copies(pair), copies([pair[int(torch.randint(2, ()))]] * 2)
        with report_failing_graph(
            'the model', lambda graph: _encode(model.eval(), prepared(graph)), named
        ):
            _train(model, both, epochs, settings)
            with torch.no_grad():
                outputs = [
                    torch.cat([_encode(model.eval(), b) for b in each]) for each in (both, one)
                ]
        return [t_squared(out[0::2], out[1::2]) for out in outputs]

    found, hidden = [], None if progress is None else not progress
    jobs = list(itertools.product(seeds, range(len(graphs) // 2)))
    for own, index in tqdm(jobs, unit='pair', leave=False, disable=hidden):
        with eager_full_precision(), seeded_torch(derive_seed(own, index)):
            found.append(statistics(index))
    categories = [str(graph.get('category', 'all')) for graph in graphs[::2]]
    given = tuple(key for key in names_in(graphs) if key != 'y' and _varies(graphs, key))
    runs = {
        own: BRECResult(t2, reliability, categories, given=given)
        for own, t2, reliability in zip(
            seeds, *torch.tensor(found).T.reshape(2, len(seeds), -1), strict=True
        )
    }
    return replace(max(runs.values(), key=lambda run: run.score), runs=runs)


def _varies(graphs: list[Data], key: str) -> bool:
    parts = [store.get(key) for graph in graphs for store in graph.stores]
    rows = [part.cpu() for part in parts if isinstance(part, Tensor) and part.dim() and len(part)]
    return any(not (part == part[0]).all() or not part[0].equal(rows[0][0]) for part in rows)


def t_squared(x: Tensor, y: Tensor) -> float:
    """Hotelling's statistic as BREC takes it: with a pseudo-inverse, and no factor of 32."""
    difference = (x - y).to(torch.promote_types(x.dtype, torch.float32))
    if not difference.isfinite().all():
        return math.nan  # Neither separated nor reliable.
    mean = difference.mean(dim=0)
    return float(mean @ torch.linalg.pinv(difference.T.cov()) @ mean)


def _encode(model: Module, batch: Batch) -> Tensor:
    encoder = Encoder(model)
    out = encoder.rows(encoder(batch.clone()), batch, 'graph')
    if out.size(1) != _WIDTH:
        raise ValueError(
            f"BREC's threshold is for {_WIDTH} outputs, and the model gives {out.size(1)}"
        )
    return out


def _train(model: Module, parts: list[Batch], epochs: int, settings: dict[str, Any]) -> None:
    if not list(model.parameters()):
        return
    optimizer = torch.optim.Adam(model.parameters(), **settings)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
    for _ in range(epochs):
        total = 0.0
        for batch in parts:
            optimizer.zero_grad()
            with torch.enable_grad():
                out = _encode(model.train(), batch)
                apart = out.new_full((len(out) // 2,), -1)
                loss = torch.nn.functional.cosine_embedding_loss(out[0::2], out[1::2], apart)
            loss.backward()
            optimizer.step()
            total += loss.item() * len(apart) / _COPIES
        if total < _GOOD_LOSS:
            break
        schedule.step(total)
