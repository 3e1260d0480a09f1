"""A small BERT on Wikipedia, within 15 minutes of processor time, against the unigram model."""

import argparse
import time

import tokenizers
import torch

import pyg_csc as csc
from benchmarks.harness import print_row, print_setting, verdict
from benchmarks.wikipedia import corpus_file
from pyg_csc.data import Corpus


def lines(corpus: Corpus, start: int, stop: int) -> Corpus:
    offsets = corpus.offsets[start : stop + 1]
    return Corpus(corpus.ids[offsets[0] : offsets[-1]], offsets - offsets[0], corpus.vocab)


@torch.no_grad()
def masked_losses(model: csc.models.LGAL, held_out: csc.loader.Samples) -> tuple[float, float]:
    """The model's and the unigram model's, on the same masked tokens."""
    unigram = -((model.samples.count + 1) / (model.samples.count + 1).sum()).log()
    sums = torch.zeros(3)
    for batch in held_out.loader(64, seed=0):
        size = batch.batch_size
        sums += torch.tensor([model.eval()(batch) * size, unigram[batch.n_id[:size]].sum(), size])
    return float(sums[0] / sums[2]), float(sums[1] / sums[2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--lines', type=int, default=60_000, help='to train on, for one epoch')
    options = parser.parse_args()
    torch.set_num_threads(1)
    print_setting('tokenizers', threads=1)
    pieces = tokenizers.BertWordPieceTokenizer()
    pieces.train([str(corpus_file(options.lines))], vocab_size=8000, show_progress=False)
    corpus = csc.io.read_text(corpus_file(options.lines + 3000), 1, tokenizer=pieces)
    train = lines(corpus, 0, options.lines)
    held_out = csc.loader.Sentences(
        lines(corpus, options.lines + 1000, len(corpus))
    )  # Other articles.
    model, start = csc.presets.bert(train), time.process_time()
    csc.fit(model, 1, seed=0)
    minutes, (loss, unigram) = (time.process_time() - start) / 60, masked_losses(model, held_out)
    print_row(['Tokens', 'Processor time', 'Held-out loss', 'Unigram', 'Target'], header=True)
    target = verdict('0.5 below, in 15 minutes', loss <= unigram - 0.5 and minutes <= 15)
    print_row(
        [f'{train.num_tokens:,}', f'{minutes:.1f} min', f'{loss:.2f}', f'{unigram:.2f}', target]
    )


if __name__ == '__main__':
    main()
