"""All the training of a call: the searches, round by round, and then the runs."""

import functools
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from tqdm.auto import tqdm

from pyg_csc._benchmark.contender import DIVERGED, Contender
from pyg_csc._benchmark.journal import Journal
from pyg_csc._benchmark.object_hashes import digest
from pyg_csc._benchmark.search import Search
from pyg_csc._benchmark.spaces import usual_starts
from pyg_csc._benchmark.task import Task
from pyg_csc._benchmark.workers import Call, Record, Workers
from pyg_csc._utils.seeds import derive_seed

_BAR = '{percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left: {desc}'


class Contest:
    """The models on one task.

    Attributes:
        searches: By the model's name and the number of the split.
        records: Those of the runs, by these two and the seed.
        num_resumed: How many runs and trials were found in the journal.
    """

    def __init__(self, task: Task, contenders: list[Contender], seeds: list[int]) -> None:
        self.task, self.contenders, self.seeds, self.num_resumed = task, contenders, seeds, 0
        self.searches: dict[tuple[str, int], Search] = {}
        self.records: dict[tuple[str, int, int], Record] = {}

    def where(self, number: int) -> str:
        return f'{self.task.name}, split {self.task.number + number}'


class _Job(NamedTuple):
    """A trial or a run. ``known`` is all that it depends on, but for the model and the split."""

    contest: Contest
    contender: Contender
    work: Callable[..., Record]
    number: int
    seed: int
    argument: Any
    known: Any
    title: str


class Campaign:
    def __init__(
        self, contests: list[Contest], journal: Journal, jobs: int | None, progress: bool | None
    ) -> None:
        self.contests, self.journal, self.progress = contests, journal, progress
        shared = [each for own in contests for each in (own.task, *own.contenders)]
        self.workers, self._warned = Workers(jobs, shared), set[Contender]()
        self._key = functools.cache(lambda contender, task: contender.key(task, journal))

    def run(self, num_trials: int) -> None:
        # The baselines go first, so that their runs are kept even if a model kills the process.
        places = [
            (contest, contender, number, seed)
            for contest in self.contests
            for seed in contest.seeds
            for number in range(len(contest.task.splits))
            for contender in reversed(contest.contenders)
            if seed == contest.seeds[0] or not contender.is_solver  # That draws no random numbers.
        ]
        searches = [
            (contest, contender, number, *_new_search(contest, contender, number, num_trials))
            for contest, contender, number, seed in places
            if seed == contest.seeds[0] and contender.space is not None and not contender.error
        ]
        total = len(places) + sum(each[-1].num_trials for each in searches)
        hidden = None if self.progress is None else not self.progress
        with tqdm(total=total, disable=hidden, leave=False, bar_format=_BAR) as self._bar:
            self._num_done = 0
            while any(rounds := [list(_next_trials(*each)) for each in searches]):
                records = iter(self._records([job for own in rounds for job in own]))
                for (*_, search), own in zip(searches, rounds, strict=True):
                    search.tell([{'state': 'failed'} | next(records) for _ in own])
            jobs = [_run(*place) for place in places]
            for place, record in zip(places, self._records(jobs), strict=True):
                place[0].records[place[1].name, *place[2:]] = record

    def _records(self, jobs: list[_Job]) -> list[Record]:
        """From the journal or else from the workers, with each new one kept as it comes."""
        records: dict[int, Record] = {}
        sent: list[tuple[int, str | None]] = []
        calls = self._calls(jobs, records, sent)
        for place, record in self.workers.map(calls, lambda share: self._bar.update(0.99 * share)):
            number, name = sent[place]
            if name and 'error' not in record:
                self.journal.keep(name, record)
            records[number] = self._noted(jobs[number], record)
        return [records[number] for number in range(len(jobs))]

    def _calls(
        self, jobs: Iterable[_Job], records: dict[int, Record], sent: list[tuple[int, str | None]]
    ) -> Iterator[Call]:
        for number, job in enumerate(jobs):
            task, contender = job.contest.task, job.contender
            self._bar.set_description_str(job.title)
            if name := self._key(contender, task):
                split = task.splits[job.number]
                work = (name, *split, task.is_new(split), job.seed, job.known)
                name = f'{"runs" if job.work is Contender.run else "trials"}/{digest(work)}'
            if error := contender.error or (isinstance(job.argument, str) and job.argument):
                records[number] = self._noted(job, {'error': error})
            elif name and (kept := self.journal.find(name)):
                records[number] = self._noted(job, kept)
                job.contest.num_resumed += 1
            else:
                sent.append((number, name))
                yield Call(job.work, (contender, task), (job.number, job.seed, job.argument))

    def _noted(self, job: _Job, record: Record) -> Record:
        self._num_done += 1
        self._bar.set_description_str(job.title, refresh=False)
        self._bar.update(self._num_done - getattr(self._bar, 'n', 0))
        if 'error' in record and job.contender not in self._warned:
            self._warned.add(job.contender)
            name = job.contender.name
            who = name if job.work is Contender.run or job.contender.error else f'a trial of {name}'
            warnings.warn(f'{who} failed, and the others go on: {record["error"]}', stacklevel=2)
        return record


def _new_search(
    contest: Contest, contender: Contender, number: int, num_trials: int
) -> tuple[int, Search]:
    """Its trials have a seed that no run has, so that no run inherits the luck of the best."""
    seed = derive_seed(contest.seeds[0], number)
    starts = usual_starts(contest.task.level)[: contender.num_starts]
    search = Search(contender.space or {}, starts, num_trials, contender.protocol.epochs, seed)
    contest.searches[contender.name, number] = search
    return seed, search


def _next_trials(
    contest: Contest, contender: Contender, number: int, seed: int, search: Search
) -> Iterator[_Job]:
    earlier = [(record['state'], record.get('curve')) for _, record in search.history]
    for i, trial in enumerate(search.ask(), len(earlier)):
        title = f'{contender.name} on {contest.where(number)}, trial {i}'
        known = (trial.settings, earlier)
        yield _Job(contest, contender, Contender.attempt, number, seed, trial, known, title)


def _run(contest: Contest, contender: Contender, number: int, seed: int) -> _Job:
    """Where a search found nothing, its argument is the reason."""
    grid: Any = contender.grid
    if search := contest.searches.get((contender.name, number)):
        errors = [record['error'] for _, record in search.history if 'error' in record]
        reason = errors[0] if errors else DIVERGED
        grid = f'no trial finished: {reason}' if (best := search.best()) is None else [best]
    title = f'{contender.name} on {contest.where(number)}, seed {seed}'
    start = seed * len(contest.task.splits) * contest.task.count + contest.task.number + number
    return _Job(contest, contender, Contender.run, number, start, grid, grid, title)
