"""Signal sources from Hugging Face: any text classifier, and any sentence-embedding model."""

from collections.abc import Callable, Sequence
from typing import Any

import joblib
import torch
from torch import Tensor
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from ratecast_data.errors import StudyError
from ratecast_data.labels import Example
from ratecast_studies.markets.signals import HINDSIGHT, Signal

_CHUNK_TOKENS = 512
_KNOWN_LABELS = (("positive", "negative"), ("hawkish", "dovish"))
_HAWKISH = "Inflation is too high and demand is strong, so interest rates must rise."
_DOVISH = "Inflation is too low and demand is weak, so interest rates must fall."


class _Pretrained:
    def __init__(self, loader: Any, name: str) -> None:
        try:
            self._model = loader.from_pretrained(name).eval()
            self._tokenizer: Any = AutoTokenizer.from_pretrained(name)
        except (OSError, ValueError) as error:
            raise StudyError(f"the model {name} cannot be loaded: {error}") from error
        self._model.to("cuda" if torch.cuda.is_available() else "cpu")
        # By content: a name or a folder can come to hold another model.
        weights = [weight.detach().float().cpu().numpy() for weight in self._model.parameters()]
        settings = self._model.config.to_dict(), self._tokenizer.get_vocab()
        self._key = f"{type(self).__name__} {joblib.hash((weights, settings))}"
        self.description = f"{name}, {HINDSIGHT}"

    def key(self, fold: int) -> str:
        return self._key

    @torch.inference_mode()
    def _mean(self, text: str, vector: Callable[[Any], Tensor]) -> Tensor:
        """Of `vector` over the model's output for each chunk, weighted by its tokens."""
        length = min(self._tokenizer.model_max_length, _CHUNK_TOKENS)
        chunks = self._tokenizer(
            text, truncation=True, max_length=length, return_overflowing_tokens=True
        ).input_ids
        outputs = (self._model(torch.tensor([ids], device=self._model.device)) for ids in chunks)
        sizes = torch.tensor([float(len(ids)) for ids in chunks])
        return sizes @ torch.stack([vector(out).float().cpu() for out in outputs]) / sizes.sum()


class Classifier(_Pretrained):
    """The probability of one label less that of its opposite."""

    def __init__(self, name: str, labels: Sequence[str] | None = None) -> None:
        super().__init__(AutoModelForSequenceClassification, name)
        known = {label.lower(): index for index, label in self._model.config.id2label.items()}
        pairs = [[label.lower() for label in labels]] if labels else _KNOWN_LABELS
        pair = next((pair for pair in pairs if len(set(pair) & set(known)) == 2), None)
        if pair is None:
            raise StudyError(f"{name} has the labels {', '.join(known)}: name two with --labels")
        self._up, self._down = (known[label] for label in pair)
        self._key += f" {self._up} {self._down}"

    def read(self, fold: int, example: Example) -> Signal:
        p = self._mean(example.document.text, lambda out: out.logits[0].softmax(-1)).tolist()
        return Signal({"sentiment": p[self._up] - p[self._down]}, p)


class SentenceEmbedding(_Pretrained):
    """Mean-pooled. Its score is the cosine to a hawkish sentence less that to a dovish one."""

    def __init__(self, name: str) -> None:
        super().__init__(AutoModel, name)
        self._axis = self._embed(_HAWKISH) - self._embed(_DOVISH)

    def read(self, fold: int, example: Example) -> Signal:
        embedding = self._embed(example.document.text)
        return Signal({"hawkishness": float(embedding @ self._axis)}, embedding.tolist())

    def _embed(self, text: str) -> Tensor:
        mean = self._mean(text, lambda out: out.last_hidden_state[0].mean(0))
        return torch.nn.functional.normalize(mean, dim=0)
