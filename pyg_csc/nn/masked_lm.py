from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import Embedding
from torch.nn.functional import pad

from pyg_csc._utils.checks import check_int
from pyg_csc.nn.traits import Traits
from pyg_csc.nn.transformer import SequenceAggregator


class MaskedLMAggregator(SequenceAggregator):
    """A Hugging Face masked language model, up to its last linear map.

    ``LGAL`` then takes its tables and biases from the model, so that the softmax loss is the
    model's own. Node i must be its token i: :func:`pyg_csc.presets.bert` sees to that.

    Args:
        model: Such as ``AutoModelForMaskedLM.from_pretrained(name)`` gives.
        mask_id: The id of its mask token.
        around: The ids of the tokens that it wants before and after each sequence, if any.

    Example:
        >>> import pyg_csc as csc
        >>> from transformers import BertConfig, BertForMaskedLM
        >>> config = BertConfig(vocab_size=4, hidden_size=12, num_hidden_layers=1)
        >>> aggr = csc.nn.MaskedLMAggregator(BertForMaskedLM(config), mask_id=0)
        >>> corpus = csc.data.Corpus([1, 2, 3], [0, 3], ['[MASK]', 'the', 'red', 'fox'])
        >>> samples = csc.loader.Sentences(corpus)
        >>> model = csc.models.LGAL(samples, aggr=aggr, loss='softmax', embedding_dim=12, bias=True)
        >>> model(next(iter(model.loader()))).backward()
    """

    def __init__(self, model: Any, mask_id: int, around: Sequence[int] = ()) -> None:
        super().__init__()
        head = model.get_output_embeddings() if hasattr(model, 'get_output_embeddings') else None
        if not isinstance(head, torch.nn.Linear):
            raise TypeError(
                f'model must have a masked-LM head, got {type(model).__name__}: load it with '
                'AutoModelForMaskedLM'
            )
        if len(around) not in (0, 2):
            raise ValueError(f'around must be two ids or none, got {around}')
        self.num_nodes = head.out_features
        self.model, self.around = model, tuple(around)
        self.mask_id = check_int('mask_id', mask_id, 0, head.out_features - 1)

    def lgal_traits(self) -> Traits:
        return Traits(has_sequences=True, num_nodes=self.num_nodes, pretrained=self._tables)

    def _tables(self) -> tuple[Any, Embedding, Any]:
        """The model's own tables of contexts and of targets, and its biases."""
        head = self.model.get_output_embeddings()
        targets = Embedding(head.out_features, head.in_features, device='meta')
        targets.weight = head.weight
        return self.model.get_input_embeddings(), targets, head.bias

    def forward(self, x: Tensor, pos: Tensor, is_node: Tensor, is_masked: Tensor) -> Tensor:
        ids = torch.tensor([self.mask_id, *self.around], device=x.device)
        mask, *around = self.model.get_input_embeddings()(ids)
        x = torch.where(is_masked.unsqueeze(-1), mask, x)
        if around:
            place = torch.arange(x.size(1) + 2, device=x.device).view(1, -1, 1)
            last = is_node.sum(dim=1).view(-1, 1, 1) + 1
            x = torch.where(
                place == 0, around[0], torch.where(place == last, around[1], pad(x, (0, 0, 1, 1)))
            )
            is_node = (place <= last).squeeze(-1)

        hidden = []

        def intercept(_: Any, arguments: tuple[Tensor]) -> tuple[Tensor]:
            hidden.append(arguments[0])
            return (arguments[0][:, :0],)  # No logits are needed for the tokens that are in sight.

        with self.model.get_output_embeddings().register_forward_pre_hook(intercept):
            self.model(inputs_embeds=x, attention_mask=is_node.long())
        if not hidden:
            raise TypeError(f'{type(self.model).__name__} does not call its output embeddings')
        return hidden[0][:, 1:-1] if around else hidden[0]
