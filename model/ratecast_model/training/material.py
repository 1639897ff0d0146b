"""What a run may learn from: the corpus before its cut-off, split for fitting and calibration."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ratecast_data.corpus import Corpus, Document
from ratecast_data.errors import CorpusError
from ratecast_data.labels import Example, build_examples
from ratecast_model.recipe import Recipe
from ratecast_model.training.human_stances import human_labelled_sentences
from ratecast_model.training.labelled import (
    GUIDANCE_LABELS,
    GUIDANCE_SHARES,
    STANCE_LABELS,
    STANCE_SHARES,
    TAUGHT_LABELS,
    LabelledSentence,
    Sentence,
    index_sentences,
    read_labels,
)
from ratecast_model.training.phrasing import Phrasing

# Whole years are held out, since neighbouring statements share most of their words and labels.
HELD_OUT_EVERY = 5
_HUMAN_REPEATS = 3  # there are few of them


@dataclass(frozen=True)
class Material:
    documents: list[Document]
    examples: list[Example]
    sentences: dict[str, Sentence]  # by key
    stances: list[LabelledSentence]
    guidance: list[LabelledSentence]
    phrasing: Phrasing

    def taught(self, labels: Path) -> Self:
        """With a teacher's stances too."""
        more = read_labels(labels, STANCE_SHARES, self.sentences)
        return replace(self, stances=self.stances + more)


def gather(corpus: Corpus, recipe: Recipe) -> tuple[Material, Material]:
    """The material that the network is fitted on, and the material that it never sees."""
    known = corpus.before(recipe.cutoff)
    examples, index = build_examples(known, recipe.labels), index_sentences(known.documents)
    stances = read_labels(Path(recipe.stance_labels or STANCE_LABELS), STANCE_SHARES, index)
    guidance = read_labels(GUIDANCE_LABELS, GUIDANCE_SHARES, index)
    if recipe.human_stances:
        stances += human_labelled_sentences(corpus.folder) * _HUMAN_REPEATS

    def part(held_out: bool) -> Material:
        def belongs(item: Document | Sentence) -> bool:
            in_held_out_year = item.released.year % HELD_OUT_EVERY == 0
            return item.released < recipe.cutoff and in_held_out_year == held_out

        material = Material(
            documents=list(filter(belongs, known.documents)),
            examples=[example for example in examples if belongs(example.document)],
            sentences={key: sentence for key, sentence in index.items() if belongs(sentence)},
            stances=list(filter(belongs, stances)),
            guidance=list(filter(belongs, guidance)),
            phrasing=Phrasing(held_out=held_out),
        )
        if not (material.stances and any(e.decision_bp is not None for e in material.examples)):
            years = "that are" if held_out else "that are not"
            raise CorpusError(
                f"before {recipe.cutoff}, the corpus lacks statements or labelled sentences in"
                f" years {years} a multiple of {HELD_OUT_EVERY}"
            )
        return material

    fitted = part(held_out=False)
    if not (recipe.teacher or recipe.stance_labels):
        fitted = fitted.taught(TAUGHT_LABELS)
    return fitted, part(held_out=True)
