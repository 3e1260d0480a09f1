"""How ``embed`` trains and writes: on a device, with a checkpoint, and under torchrun."""

import os
from pathlib import Path
from typing import Any

import click

import pyg_csc as csc
from pyg_csc._utils.files import is_stream
from pyg_csc._utils.process_group import is_under_torchrun
from pyg_csc.cli.options import given


class Training:
    def __init__(self, options: dict[str, Any], output: str, progress: bool) -> None:
        self.options, self.output = options, output
        # Only the first process writes.
        self.is_first = not is_under_torchrun() or os.environ['RANK'] == '0'
        self.progress, self.device = progress and self.is_first, _device(options['device'])
        self.spare = None if is_stream(output) or options['checkpoint'] else f'{output}.checkpoint'

    def tell(self, text: str) -> None:
        if self.progress:
            click.echo(text, err=True)

    def fit(self, model: Any) -> Any:
        from pyg_csc.train.plan import AutoCheckpoint

        path = AutoCheckpoint(self.spare) if self.spare else self.options['checkpoint']
        if path and Path(path).exists():
            self.tell(f'going on from {path}')
        try:
            return csc.fit(
                model.to(self.device) if self.device else model,
                self.options['epochs'],
                progress=self.progress,
                checkpoint=path,
                resume=bool(path),
                **given(self.options, 'seed', 'lr', 'checkpoint_every', 'sync_every'),
            )
        except (KeyboardInterrupt, SystemExit):
            if path and Path(path).exists():
                click.echo(f'stopped: the same command goes on from {path}', err=True)
            raise

    def write(self, result: Any, model: Any, title: str) -> None:
        if not self.is_first:
            return
        result.save(self.output)
        if self.options['save_model']:
            csc.save(model, self.options['save_model'])
        if self.spare and result.losses:
            Path(self.spare).unlink(missing_ok=True)
        if self.options['losses'] and result.losses:
            from pyg_csc.plot.files import save_figure

            save_figure(csc.plot.draw_losses(result, title=title), self.options['losses'])
        backend = f' (backend: {result.backend})' if result.backend else ''
        self.tell(f'wrote {len(result):,} vectors to {self.output}{backend}')


def _device(name: str | None) -> Any:
    """Under torchrun, plain cuda means a GPU for each process."""
    if name is None:
        return None

    import torch

    if name == 'cuda' and 'LOCAL_RANK' in os.environ:
        name = f'cuda:{os.environ["LOCAL_RANK"]}'
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f'--device {name} cannot be used: {str(error).splitlines()[0]}') from None
