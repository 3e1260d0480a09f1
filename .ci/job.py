"""What a user does first, with whichever pyg_csc is installed."""

import random
import subprocess
import sys
from pathlib import Path

import pyg_csc as csc


def main() -> None:
    command, draw = Path(sys.executable).with_name('pyg-csc'), random.Random(0)
    lines = (' '.join(f'{"ab"[i % 2]}{draw.randrange(9)}' for _ in range(12)) for i in range(600))
    Path('text.txt').write_text('\n'.join(lines))
    flags = ['--dim', '16', '--subsample', '0']
    subprocess.run([command, 'embed', 'text.txt', '-o', 'words.txt', *flags], check=True)
    if any(key[0] != 'a' for key, _ in csc.io.read_vectors('words.txt').most_similar('a0', 8)):
        sys.exit('the vectors missed the two topics')

    model = csc.presets.word2vec(csc.io.read_text('text.txt'), 16, subsample=0)
    batches = model.loader(num_workers=1, multiprocessing_context='spawn')
    if sum(batch.batch_size for batch in batches) != 7200:
        sys.exit('a spawned worker lost examples')

    plot = subprocess.run(
        [command, 'plot', 'words.txt', '-o', 'words.png'], capture_output=True, text=True
    )
    if plot.stderr.count('\n') != 1 or 'pip install matplotlib' not in plot.stderr:
        sys.exit(f'a missing extra should name its install command: {plot.stderr}')


if __name__ == '__main__':
    main()
