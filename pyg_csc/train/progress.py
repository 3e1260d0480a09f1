import math
import sys

from tqdm.auto import tqdm

from pyg_csc.train.run import Run

_MAX_LINES = 20


class Progress:
    """A bar on stderr with the rate and the time left, and lines with the epochs' losses."""

    def __init__(self, run: Run, show: bool | None) -> None:
        self.run = run
        self.seen = 0
        self.counted = run.num_examples
        if show is None:
            show = sys.stderr.isatty() or 'ipykernel' in sys.modules
        self.bar = tqdm(
            total=run.epochs,
            initial=run.position(run.block),
            disable=not show,
            leave=False,
            smoothing=0.1,
            bar_format='{desc} {percentage:3.0f}%|{bar}| {remaining} left{postfix}',
        )

    def after_block(self) -> None:
        run = self.run
        self.seen += run.num_examples - self.counted
        self.counted = run.num_examples
        if self.bar.disable:
            return
        rate = tqdm.format_sizeof(self.seen / max(self.bar.format_dict['elapsed'], 1e-9))
        loss = run.loss_sum / run.num_examples if run.num_examples else math.nan
        self.bar.set_description_str(f'epoch {run.epoch + 1}/{run.epochs}', refresh=False)
        self.bar.set_postfix_str(f'{rate} examples/s, loss {loss:.4f}', refresh=False)
        self.bar.update(run.position(run.block) - self.bar.n)

    def after_epoch(self) -> None:
        self.counted = 0
        run = self.run
        if not self.bar.disable and run.epoch % math.ceil(run.epochs / _MAX_LINES) == 0:
            tqdm.write(f'epoch {run.epoch}/{run.epochs}: loss {run.losses[-1]:.4f}', sys.stderr)

    def close(self) -> None:
        self.bar.close()
