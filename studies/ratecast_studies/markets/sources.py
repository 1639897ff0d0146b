"""The signal sources that need no download: Ratecast's folds, and LDA topics."""

from pathlib import Path

import joblib
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from ratecast import Nowcaster
from ratecast_data.errors import StudyError
from ratecast_data.labels import Example
from ratecast_data.names import HISTORY_MONTHS
from ratecast_studies.folds import FOLDS, bundle_folder, cutoff
from ratecast_studies.forecasts import released_in
from ratecast_studies.markets.minutes import substance
from ratecast_studies.markets.prices import START
from ratecast_studies.markets.signals import Signal

WORD = r"\b[a-z]{3,}\b"
_TOPICS = 5
_ANY_HISTORY = [2.0] * HISTORY_MONTHS


class FoldModels:
    """The stance that the fold's bundle would have served, and its embedding of minutes."""

    description = "Ratecast's stance and embedding, by the walk-forward folds"

    def __init__(self, out: Path) -> None:
        self._out = out
        self._models: dict[int, Nowcaster] = {}

    def key(self, fold: int) -> str:
        return self._model(fold).info.id

    def read(self, fold: int, example: Example) -> Signal:
        model, document = self._model(fold), example.document
        answer = model.nowcast(
            document.text,
            example.history,
            bank=document.bank,
            kind=document.kind,
            released=document.released,
        )
        embedding = []
        if document.kind == "minutes":  # with one history for all, only the texts differ
            vector = model.embed(document.text, _ANY_HISTORY, bank=document.bank, kind="minutes")
            embedding = vector.tolist()
        return Signal({"stance": answer.stance.score}, embedding)

    def _model(self, fold: int) -> Nowcaster:
        if fold not in self._models:
            folder = bundle_folder(self._out, fold)
            if not folder.exists():
                raise StudyError(
                    f"{folder} is missing. Train the folds first, with the same --data and --out:"
                    " ratecast evaluate"
                )
            model = Nowcaster(folder)
            if (seen := model.info.trained_through) >= cutoff(fold):
                raise StudyError(f"{folder} was trained through {seen}, past its fold's cut-off")
            self._models[fold] = model
        return self._models[fold]


class Topics:
    """Fitted once, before the first cut-off, so that a topic means the same in every fold."""

    description = f"{_TOPICS} LDA topics, fitted before {FOLDS[0]}"

    def __init__(self, examples: list[Example]) -> None:
        past = (e.document for e in released_in(examples, START.date(), cutoff(FOLDS[0])))
        texts = [substance(document.text) for document in past if document.kind != "speech"]
        if len(texts) < _TOPICS:
            raise StudyError(f"LDA needs documents from before {FOLDS[0]}")
        self._model = make_pipeline(
            CountVectorizer(token_pattern=WORD, stop_words="english", max_features=2000),
            LatentDirichletAllocation(_TOPICS, random_state=0),
        ).fit(texts)
        words, topics = self._model[0].get_feature_names_out(), self._model[1].components_
        self._key = str(joblib.hash((words.tolist(), topics)))
        self._names = [
            f"topic_{number}_{words[topic.argmax()]}" for number, topic in enumerate(topics, 1)
        ]

    def key(self, fold: int) -> str:
        return self._key

    def read(self, fold: int, example: Example) -> Signal:
        shares = self._model.transform([example.document.text])[0].tolist()
        # The shares sum to one, so a regression cannot take them all.
        return Signal(dict(zip(self._names[:-1], shares, strict=False)), shares)
