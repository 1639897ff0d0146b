"""From the command's options to a study's inputs, and from its tables to files."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from ratecast_data.corpus import load_corpus
from ratecast_data.errors import StudyError
from ratecast_data.labels import Example, build_examples
from ratecast_data.names import LabelSettings
from ratecast_studies.markets import equities, rates, volatility
from ratecast_studies.markets.command import STUDIES
from ratecast_studies.markets.findings import Tables
from ratecast_studies.markets.llm import Llm
from ratecast_studies.markets.plots import draw
from ratecast_studies.markets.prices import (
    EQUITIES,
    VOLATILITIES,
    Market,
    corpus_markets,
    read_market,
)
from ratecast_studies.markets.report import publish, report
from ratecast_studies.markets.signals import Signals, Source, signal_table
from ratecast_studies.markets.sources import FoldModels, Topics
from ratecast_studies.results import Results

_DOCUMENTS = {
    "equities": equities.DOCUMENTS,
    "rates": rates.DOCUMENTS,
    "volatility": volatility.DOCUMENTS,
}


def run(options: Namespace) -> Iterator[str]:
    """Each study's report, as it finishes."""
    _check(options)
    names = STUDIES if options.name == "all" else (options.name,)
    # Prices are read first: a fault in them should not wait for the signals.
    studies: dict[str, Callable[[Signals], Tables]] = {}
    if "equities" in names:
        studies["equities"] = partial(equities.study, markets=_markets(options, EQUITIES))
    if "volatility" in names:
        markets, reactions = _markets(options, VOLATILITIES), _reactions(options.data)
        studies["volatility"] = partial(volatility.study, markets=markets, reactions=reactions)
    corpus = load_corpus(options.data)
    examples = build_examples(corpus, LabelSettings())
    read = {
        name: [e for e in examples if (e.document.bank, e.document.kind) in _DOCUMENTS[name]]
        for name in STUDIES
    }
    studies["rates"] = partial(rates.study, examples=read["rates"], rates=corpus.rates["fomc"])

    source = _source(options, examples)
    results = Results(options.out / "studies" / options.source)
    for name in names:
        signals = signal_table(source, read[name], options.out / "studies/signals.sqlite")
        about = pd.DataFrame({"source": [source.description]})
        for table, rows in (studies[name](signals) | {"about": about}).items():
            results[f"{name}_{table}"] = rows
        signals.rows.drop(columns="embedding").to_csv(
            results.folder / f"signals_{name}.csv", index=False
        )
        draw(results, name)
        text = report(results, name)
        (results.folder / f"{name}.md").write_text(text, "utf-8")
        if options.publish:
            publish(results, name, options.publish)
        yield f"{text}\nThe results are in {results.folder}\n"


def _check(options: Namespace) -> None:
    source, own_prices = options.source, options.prices is not None
    for option, needed, allowed, where in (
        ("model", True, source in ("classifier", "embedding", "llm"), f"--source {source}"),
        ("url", True, source == "llm", f"--source {source}"),
        ("labels", False, source == "classifier", f"--source {source}"),
        ("prices", False, options.name in ("equities", "volatility"), f"study {options.name}"),
        ("closes_in", True, own_prices, "--prices" if own_prices else "the corpus's prices"),
        ("column", False, own_prices, "the corpus's prices"),
        ("publish", False, source == "ratecast" and not own_prices, "other signals or prices"),
    ):
        given, flag = getattr(options, option) is not None, f"--{option.replace('_', '-')}"
        if given and not allowed:
            raise StudyError(f"{flag} does not go with {where}")
        if needed and allowed and not given:
            raise StudyError(f"{where} needs {flag}")
    if options.publish and not (options.publish / "studies.md").exists():
        raise StudyError(f"{options.publish} is not the docs folder: it has no studies.md")


def _source(options: Namespace, examples: list[Example]) -> Source:
    match options.source:
        case "ratecast":
            return FoldModels(options.out)
        case "lda":
            return Topics(examples)
        case "llm":
            return Llm(options.url, options.model)
    # transformers takes seconds to import.
    from ratecast_studies.markets.pretrained import Classifier, SentenceEmbedding

    if options.source == "classifier":
        return Classifier(options.model, options.labels)
    return SentenceEmbedding(options.model)


def _markets(options: Namespace, defaults: dict[str, str]) -> list[Market]:
    if options.prices is None:
        return corpus_markets(options.data, defaults)
    columns = dict.fromkeys(options.column or [None])
    return [read_market(options.prices, column, options.closes_in) for column in columns]


def _reactions(data: Path) -> pd.DataFrame | None:
    path = data / "rates/ecb_event_study.csv"
    if not path.exists():
        return None
    try:
        table = pd.read_csv(path, usecols=["date", "window", *volatility.ASSETS])
        table["date"] = pd.to_datetime(table.date, format="ISO8601")
        return table.astype(dict.fromkeys(volatility.ASSETS, float))
    except ValueError as error:
        raise StudyError(f"{path} cannot be read: {error}") from error
