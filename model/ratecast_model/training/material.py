"""What a run may learn from: the corpus before its cut-off, split for fitting and calibration."""

from dataclasses import dataclass
from pathlib import Path

from ratecast_data.corpus import Corpus, Document
from ratecast_data.errors import CorpusError
from ratecast_data.labels import Example, build_examples
from ratecast_model.recipe import Recipe
from ratecast_model.training.human_stances import human_labelled_sentences
from ratecast_model.training.phrasing import Phrasing
from ratecast_model.training.stance import BUILT_IN_LABELS, LabelledSentence, labelled_sentences

# Whole years are held out, since neighbouring statements share most of their words and labels.
HELD_OUT_EVERY = 5
_HUMAN_REPEATS = 3  # so that the two kinds of label weigh about the same


@dataclass(frozen=True)
class Material:
    documents: list[Document]
    examples: list[Example]
    stances: list[LabelledSentence]
    phrasing: Phrasing


def gather(corpus: Corpus, recipe: Recipe) -> tuple[Material, Material]:
    """The material that the network is fitted on, and the material that it never sees."""
    labels_file = Path(recipe.stance_labels) if recipe.stance_labels else BUILT_IN_LABELS
    stances = labelled_sentences(corpus.documents, labels_file)
    if recipe.human_stances:
        stances += human_labelled_sentences(corpus.folder) * _HUMAN_REPEATS
    known = corpus.before(recipe.cutoff)
    examples = build_examples(known, recipe.labels)

    def part(held_out: bool) -> Material:
        def belongs(item: Document | LabelledSentence) -> bool:
            in_held_out_year = item.released.year % HELD_OUT_EVERY == 0
            return item.released < recipe.cutoff and in_held_out_year == held_out

        material = Material(
            documents=[document for document in known.documents if belongs(document)],
            examples=[example for example in examples if belongs(example.document)],
            stances=[sentence for sentence in stances if belongs(sentence)],
            phrasing=Phrasing(held_out=held_out),
        )
        if not (material.stances and any(e.decision_bp is not None for e in material.examples)):
            years = "that are" if held_out else "that are not"
            raise CorpusError(
                f"before {recipe.cutoff}, the corpus lacks statements or labelled sentences in"
                f" years {years} a multiple of {HELD_OUT_EVERY}"
            )
        return material

    return part(held_out=False), part(held_out=True)
