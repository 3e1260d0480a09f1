"""The pairs on which an encoder and a test disagree: counted, and listed smallest first."""

from collections.abc import Iterator

import numpy as np
from numpy import ndarray

from pyg_csc.audit.balls import FAR, Balls

KINDS = ('merged', 'split', 'undecided')


class Verdicts:
    """Only two items of one ``group`` form a pair. ``ids`` are the test's classes.

    Attributes:
        partners: For each kind of pair, how many of them each item is in. Those that are
            ``'missed'`` differ under the test, and are not certainly apart under the encoder.
    """

    def __init__(self, balls: Balls, ids: ndarray, group: ndarray, size: ndarray) -> None:
        self.balls, self.group, self.size = balls, group, size
        self.ids = np.unique(group * (ids.max() + 1) + ids, return_inverse=True)[1]
        self.order = np.argsort(size, kind='stable')
        (alike, unsure), (rightly, unsure_within) = map(balls.count_close, (group, self.ids))
        everyone, equal = (np.bincount(each)[each] - 1 for each in (group, self.ids))
        self.partners = {
            'all': everyone,
            'equal': equal,
            'apart': everyone - alike - unsure,
            'merged': alike - rightly,
            'split': equal - rightly - unsure_within,
            'undecided': unsure,
            'missed': alike + unsure - rightly - unsure_within,
        }

    def count(self, kind: str) -> int:
        return int(self.partners[kind].sum()) // 2

    def refined(self, ids: ndarray) -> 'Verdicts':
        """Those on the same outputs, against finer classes."""
        return Verdicts(self.balls, ids, self.group, self.size)

    def pairs(self, kind: str) -> Iterator[tuple[int, int]]:
        """Each pair of a kind once, in order of its smaller item and then of the other."""
        involved = self.order[self.partners[kind][self.order] > 0]
        for place, item in enumerate(involved):
            others = involved[place + 1 :]
            others = others[self.group[others] == self.group[item]]
            if kind == 'split':
                others = others[self.ids[others] == self.ids[item]]
            for other in others[self._are(kind, item, others)]:
                yield int(item), int(other)

    def _are(self, kind: str, item: int, others: ndarray) -> ndarray:
        gap, is_equal = self.balls.gaps(item, others), self.ids[others] == self.ids[item]
        if kind == 'undecided':
            return (gap > 1) & (gap <= FAR)
        return (gap <= 1) & ~is_equal if kind == 'merged' else gap > FAR


class RandomVerdicts(Verdicts):
    """For an encoder that is not invariant. Only pairs of steady items keep their verdicts.

    Another pair is apart if the test says so and its means are far apart. Or else it is open, and
    undecided until :meth:`settle` is told that its distributions differ. It is never merged.
    """

    def __init__(self, balls: Balls, ids: ndarray, group: ndarray, size: ndarray) -> None:
        super().__init__(balls, ids, group, size)
        alone = group.max() + 1 + np.arange(len(group))
        steady = Verdicts(balls, ids, np.where(balls.is_steady, group, alone), size).partners
        own = self.partners
        own['open_equal'] = own['equal'] - steady['equal']
        own['open'] = own['open_equal'] + own['missed'] - steady['missed']
        own['merged'], own['split'] = steady['merged'], steady['split']
        own['undecided'] = steady['undecided'] + own['open']
        own['apart'] = own['all'] - own['equal'] - own['missed'] + own['split']
        self._apart, self._same = np.empty((0, 2), np.int64), alone

    def open_pairs(self) -> Iterator[tuple[int, int]]:
        return self.pairs('open')

    def settle(self, apart: ndarray) -> None:
        """Takes the open pairs whose distributions differ."""
        is_equal, own = np.equal(*self.ids[apart.T]), self.partners
        for kind, sign, pairs in (
            ('apart', 1, apart),
            ('split', 1, apart[is_equal]),
            ('open_equal', -1, apart[is_equal]),
            ('missed', -1, apart[~is_equal]),
            ('undecided', -1, apart),
        ):
            own[kind] = own[kind] + sign * np.bincount(pairs.ravel(), None, len(self.ids))
        self._apart = apart

    def close(self, ids: ndarray) -> None:
        """Takes classes whose distributions are known to be equal: their pairs are decided."""
        finer = self.refined(ids)
        self._same = finer.ids
        self.partners['undecided'] = self.partners['undecided'] - finer.partners['open_equal']

    def refined(self, ids: ndarray) -> Verdicts:
        finer = RandomVerdicts(self.balls, ids, self.group, self.size)
        finer.settle(self._apart[np.equal(*finer.ids[self._apart.T])])
        return finer

    def _are(self, kind: str, item: int, others: ndarray) -> ndarray:
        is_steady, is_equal = self.balls.is_steady, self.ids[others] == self.ids[item]
        is_settled = np.isin(others, self._apart[self._apart[:, 0] == item, 1])
        both = is_steady[item] & is_steady[others]
        found = both & super()._are(kind, item, others) if kind != 'open' else both & False
        if kind in ('open', 'undecided'):
            is_near = is_equal | (self.balls.gaps(item, others) <= FAR)
            found |= ~both & is_near & ~is_settled & (self._same[others] != self._same[item])
        return found | (is_settled & is_equal) if kind == 'split' else found
