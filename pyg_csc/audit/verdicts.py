"""The pairs on which an encoder and a test disagree: counted, and listed smallest first."""

from collections.abc import Iterator

import numpy as np
from numpy import ndarray

from pyg_csc.audit.outputs import FAR, Balls

KINDS = ('merged', 'split', 'undecided')


class Verdicts:
    """Only two items of one ``group`` form a pair. ``ids`` are the test's classes.

    Attributes:
        partners: For each kind of pair, how many of them each item is in. Those that are
            ``'missed'`` differ under the test, and are not certainly apart under the encoder.
    """

    def __init__(self, balls: Balls, ids: ndarray, group: ndarray, size: ndarray) -> None:
        self.balls, self.group = balls, group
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

    def pairs(self, kind: str) -> Iterator[tuple[int, int]]:
        """Each pair of a kind once, in order of its smaller item and then of the other."""
        involved = self.order[self.partners[kind][self.order] > 0]
        for place, item in enumerate(involved):
            others = involved[place + 1 :]
            others = others[self.group[others] == self.group[item]]
            if kind != 'undecided':
                others = others[(self.ids[others] == self.ids[item]) == (kind == 'split')]
            gap = self.balls.gaps(item, others)
            wanted = {'merged': gap <= 1, 'split': gap > FAR, 'undecided': (gap > 1) & (gap <= FAR)}
            for other in others[wanted[kind]]:
                yield int(item), int(other)
