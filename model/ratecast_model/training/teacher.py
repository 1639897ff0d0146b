"""A pretrained Transformer as a teacher of stance: it learns the labelled sentences, then labels
many more. The small network needs far more examples than it does."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from ratecast_data.names import STANCES
from ratecast_model.training.human_stances import overlap_test
from ratecast_model.training.labelled import LabelledSentence, sentence_key
from ratecast_model.training.loop import has_bfloat16, schedule
from ratecast_model.training.material import Material

_BATCH_SIZE, _LONGEST, _LEARNING_RATE = 32, 80, 6e-5
_FROZEN_SHARE = 0.5  # of the layers: the lower ones know English already
_LESSONS = 45_000  # sentences to label
_TOPICS = re.compile(
    "inflation|price|interest rate|funds rate|policy|employment|labou?r market|growth|accommodat"
    "|tighten|wage|demand|purchases|slack|output|activity|money|exchange rate|productivity|dollar"
)


def teach(name: str, material: Material, corpus_folder: Path) -> bytes:
    """A file of labels, for the sentences on the economy that have none yet."""
    teacher = Teacher(name)
    by_model = [sentence for sentence in material.stances if not sentence.by_people]
    by_people = [sentence for sentence in material.stances if sentence.by_people]
    # Where people have the last word, the model's labels only prepare it, and half are enough.
    for labelled in (by_model[::2], by_people) if by_people else (by_model,):
        teacher.learn(labelled)
    return teacher.labels_file(unlabelled(material, corpus_folder))


def unlabelled(material: Material, corpus_folder: Path) -> dict[str, str]:
    """By key: the densest in topics, less any that the human-labelled sets could test."""
    labelled = {sentence_key(sentence.text) for sentence in material.stances}
    texts = {
        key: sentence.text
        for key, sentence in material.sentences.items()
        if key not in labelled and 50 < len(sentence.text) < 350
    }
    density = {key: len(_TOPICS.findall(text.lower())) / len(text) for key, text in texts.items()}
    ranked = sorted(filter(density.get, texts), key=lambda key: -density[key])
    overlaps = overlap_test(corpus_folder)
    chosen = islice((key for key in ranked if not overlaps(texts[key])), _LESSONS)
    return {key: texts[key] for key in sorted(chosen)}


class Teacher:
    def __init__(self, name: str) -> None:
        torch.manual_seed(0)
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._bfloat16 = has_bfloat16(self._device)
        self._frozen_type = torch.bfloat16 if self._bfloat16 else torch.float32
        self._tokenizer = AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForSequenceClassification.from_pretrained(
            name, num_labels=len(STANCES)
        ).to(self._device)

    def learn(self, labelled: Sequence[LabelledSentence]) -> None:
        """One pass."""
        encoder = self.model.base_model
        layers = encoder.encoder.layer
        for module in (encoder.embeddings, layers[: int(_FROZEN_SHARE * len(layers))]):
            module.requires_grad_(False).eval().to(self._frozen_type)
        parameters = [p for p in self.model.parameters() if p.requires_grad]
        optimizer = torch.optim.AdamW(parameters, fused=True)
        batches = list(self._batches([sentence.text for sentence in labelled]))
        Random(0).shuffle(batches)
        for step, (rows, inputs) in enumerate(tqdm(batches, "teacher")):
            targets = torch.tensor(
                [labelled[row].shares for row in rows], dtype=torch.float32, device=self._device
            )
            loss = torch.nn.functional.cross_entropy(self._logits(inputs), targets)
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
            optimizer.param_groups[0]["lr"] = _LEARNING_RATE * schedule(step, len(batches))
            optimizer.step()
            optimizer.zero_grad()

    def labels_file(self, texts: dict[str, str]) -> bytes:
        percentages = (100 * self.label(list(texts.values()))).round().astype(int).tolist()
        rows = [["key", *STANCES], *([k, *row] for k, row in zip(texts, percentages, strict=True))]
        return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()

    @torch.no_grad()
    def label(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Each text's probabilities, in the order of STANCES."""
        probabilities = np.zeros((len(texts), len(STANCES)), np.float32)
        self.model.to(self._frozen_type)
        for rows, inputs in tqdm(list(self._batches(texts)), "labelling"):
            probabilities[rows] = self._logits(inputs).softmax(1).cpu().numpy()
        return probabilities

    def _logits(self, inputs: dict[str, Tensor]) -> Tensor:
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bfloat16):
            logits: Tensor = self.model(**inputs).logits
        return logits.float()

    def _batches(self, texts: Sequence[str]) -> Iterator[tuple[list[int], dict[str, Tensor]]]:
        """Texts of like length together, so that nothing is spent on padding."""
        tokens = self._tokenizer(list(texts), truncation=True, max_length=_LONGEST)["input_ids"]
        order = Random(0).sample(range(len(texts)), len(texts))
        order.sort(key=lambda row: len(tokens[row]))
        for start in range(0, len(order), _BATCH_SIZE):
            rows = order[start : start + _BATCH_SIZE]
            padded = self._tokenizer.pad(
                {"input_ids": [tokens[row] for row in rows]}, return_tensors="pt"
            )
            yield rows, dict(padded.to(self._device))
