"""Transformers that learn to fill in masked tokens or patches."""

import math
from typing import Any

from pyg_csc._utils.checks import check_int
from pyg_csc._utils.seeds import seeded_torch
from pyg_csc.data import Codebook, Corpus
from pyg_csc.io.tokenizers import in_ids_of
from pyg_csc.loader import Patches, Sentences
from pyg_csc.models import LGAL
from pyg_csc.nn import MaskedLMAggregator, TransformerAggregator
from pyg_csc.presets.parts import with_loss


def bert(
    corpus: Corpus,
    embedding_dim: int = 128,
    *,
    num_layers: int = 2,
    num_heads: int | None = None,
    linear: bool = False,
    max_length: int = 64,
    mask_rate: float = 0.15,
    tokenizer: Any = None,
    pretrained: Any = None,
    **kwargs: Any,
) -> LGAL:
    """A masked language model in the manner of BERT.

    ``model.encode(texts)`` gives contextual vectors, and ``fit`` returns the tokens' own.

    Reference: `Devlin et al., 2019 <https://arxiv.org/abs/1810.04805>`_.

    Args:
        corpus: The text. Each step takes a softmax over all its words, so keep them few.
        embedding_dim: The length of a vector.
        num_layers: The depth of the :class:`~pyg_csc.nn.TransformerAggregator`.
        num_heads: Its heads; by default one for every 32 dimensions.
        linear: Whether it is the linear stack of Theorem 6.2.
        max_length: A longer line is cut into equal parts.
        mask_rate: The share of tokens that are masked.
        tokenizer: The one that the corpus was read with, unless it is built in.
        pretrained: A Hugging Face masked language model, to train in place of a new transformer,
            whose four arguments must then be left out. ``tokenizer`` must be its own.
        **kwargs: For ``LGAL``, such as ``loss`` and ``similarity``.

    Example:
        >>> import pyg_csc as csc
        >>> corpus = csc.data.Corpus.from_sentences([['the', 'red', 'fox', 'ran']] * 50)
        >>> model = csc.presets.bert(corpus, 32)
        >>> tokens = csc.fit(model, epochs=1)
        >>> model.encode(['the red fox'])[0].shape
        torch.Size([3, 32])
    """
    if pretrained is None:
        samples = Sentences(corpus, max_length, mask_rate=mask_rate, tokenizer=tokenizer)
        return _masked(samples, embedding_dim, num_layers, num_heads, linear, kwargs)
    if getattr(tokenizer, 'mask_token_id', None) is None:
        raise ValueError(
            "a pretrained model needs its tokenizer=, from transformers' AutoTokenizer"
        )
    if (embedding_dim, num_layers, num_heads, linear) != (128, 2, None, False):
        raise ValueError(
            'a pretrained model has its own shape: leave out embedding_dim, num_layers, num_heads '
            'and linear'
        )
    around = tokenizer('')['input_ids']
    aggr = MaskedLMAggregator(pretrained, tokenizer.mask_token_id, around)
    corpus = in_ids_of(tokenizer, corpus, pretrained.get_output_embeddings().out_features)
    check_int('max_length', max_length, 2, tokenizer.model_max_length - len(around))
    samples = Sentences(corpus, max_length, mask_rate=mask_rate, tokenizer=tokenizer)
    parts: dict[str, Any] = {'aggr': aggr, 'loss': 'softmax'}
    return LGAL(samples, **parts | kwargs)


def vit(
    images: Any,
    embedding_dim: int = 64,
    *,
    patch_size: int = 4,
    num_codes: int = 256,
    codebook: Codebook | None = None,
    num_layers: int = 3,
    num_heads: int | None = None,
    linear: bool = False,
    mask_rate: float = 0.4,
    blockwise: bool = True,
    **kwargs: Any,
) -> LGAL:
    """Masked patch modelling with a vision transformer: :func:`bert` on the codes of patches.

    ``model.encode(images)`` gives a vector for each patch. It is not the original ViT, which is
    trained on labels and reads raw pixels.

    Reference: Table 1 of `Desai et al., 2021 <https://openreview.net/forum?id=PC8u74o7xc2>`_.

    Args:
        images: Tensors, arrays, PIL images or a folder.
        embedding_dim: The length of a vector.
        patch_size: The side of a patch, in pixels.
        num_codes: The size of the codebook.
        codebook: By default one is fitted to the images. It is ``model.samples.codebook``.
        num_layers: As in :func:`bert`.
        num_heads: Likewise.
        linear: Likewise.
        mask_rate: The share of patches that are masked.
        blockwise: Whether they lie together, which makes the model learn the whole picture.
        **kwargs: For ``LGAL``, such as ``loss`` and ``similarity``.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> model = csc.presets.vit(torch.rand(8, 3, 16, 16), 32, num_codes=8)
        >>> codes = csc.fit(model, epochs=1)
        >>> model.encode(torch.rand(3, 8, 12))[0].shape
        torch.Size([2, 3, 32])
    """
    samples = Patches(
        images, patch_size, num_codes, codebook=codebook, mask_rate=mask_rate, blockwise=blockwise
    )
    return _masked(samples, embedding_dim, num_layers, num_heads, linear, kwargs)


def _masked(
    samples: Sentences | Patches,
    dim: int,
    depth: int,
    heads: int | None,
    linear: bool,
    kwargs: dict[str, Any],
) -> LGAL:
    with seeded_torch(0):  # The model draws its start.
        aggr = TransformerAggregator(
            check_int('embedding_dim', dim), samples.grid, depth, heads, linear=linear
        )
    parts = with_loss(samples, {'aggr': aggr, 'loss': 'softmax'} | kwargs)
    loss = parts['loss']
    usual: dict[str, Any] = {'tied': not loss.is_hierarchical, 'bias': loss.score_limit == math.inf}
    model = LGAL(samples, embedding_dim=dim, **usual | parts)
    return model.with_own_aggr() if model.aggr is aggr else model
