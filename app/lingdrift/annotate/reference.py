"""Plain transformers in fp32: what the tuned path is checked against, and the route for other encoders."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from lingdrift.annotate.annotation import Tokens
from lingdrift.annotate.network import Hidden


class Transformers:
    def __init__(self, folder: Path, layers: int, middle: int, device: torch.device) -> None:
        import transformers

        transformers.logging.set_verbosity_error()  # a pre-training head that goes unused is no news
        transformers.logging.disable_progress_bar()
        model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32, num_hidden_layers=layers)
        self._model, self._middle = model.to(device).eval(), middle
        self.device, self.description = device, f"{device}, float32, transformers"

    def forward(self, batch: Sequence[Tokens], rows: Tensor) -> Hidden:
        config = self._model.config
        ids = [torch.from_numpy(tokens.ids) for tokens in batch]
        mask = pad_sequence([torch.ones_like(sequence) for sequence in ids], batch_first=True).to(self.device)
        inputs = {"input_ids": pad_sequence(ids, True, config.pad_token_id or 0).to(self.device)}
        if getattr(config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = pad_sequence([torch.from_numpy(t.types) for t in batch], True).to(self.device)
        states = self._model(**inputs, attention_mask=mask, output_hidden_states=True).hidden_states
        real = mask.bool()
        return Hidden(states[self._middle][real], states[-1][real][rows], states[-2][real][rows])
