from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from ratecast_data.corpus import Document
from ratecast_data.labels import Example
from ratecast_studies.markets.prices import Market
from ratecast_studies.markets.signals import Signal, signal_table


class World:
    """Invented documents, the source that reads them, and markets that may react to them."""

    description = "planted"

    def __init__(self, cache):
        self.cache, self.random = cache, np.random.default_rng(0)
        self.examples, self.planted, self.reads = [], {}, 0

    def release(self, day, kind, tone, embedding=(), text="Words.", bank="fomc", **facts):
        day = pd.Timestamp(day).date()
        occasion = facts.get("occasion", "scheduled")
        document = Document(f"{bank}-{kind}-{day}", bank, kind, day, False, occasion, text)
        decision = facts.get("decision_bp", 0) if kind == "statement" else None
        self.examples.append(Example(document, np.full(48, 2.0), decision, None, None, None, None))
        self.examples.sort(key=lambda example: example.document.released)
        self.planted[document.id] = Signal({"tone": float(tone)}, list(map(float, embedding)))

    def key(self, fold):
        return str(fold)

    def read(self, fold, example):
        self.reads += 1
        return self.planted[example.document.id]

    def signals(self):
        return signal_table(self, self.examples, self.cache)

    def market(self, returns, region="new-york"):
        return Market("TOY", region, 100 * np.exp(returns.cumsum() / 100))

    def noise(self, start, end):
        days = pd.bdate_range(start, end)
        return pd.Series(self.random.normal(size=len(days)), days)

    def rewrite_after(self, day):
        """Other words, signals and decisions in every document from the next day on."""
        for at, example in enumerate(self.examples):
            document = example.document
            if document.released >= pd.Timestamp(day).date() + timedelta(days=1):
                rewritten = replace(document, text=f"Zebras and quails quiver in the reeds. {at}")
                decision = example.decision_bp and -example.decision_bp
                self.examples[at] = replace(example, document=rewritten, decision_bp=decision)
                embedding = self.random.normal(5, 9, len(self.planted[document.id].embedding))
                tone = self.random.normal(5, 9)
                self.planted[document.id] = Signal({"tone": tone}, embedding.tolist())


@pytest.fixture
def world(tmp_path):
    return World(tmp_path / "signals.sqlite")
