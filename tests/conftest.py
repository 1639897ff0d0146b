import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

import pytest
from hypothesis import settings

# Triton reads this on import, and then runs its kernels on the CPU.
os.environ["TRITON_INTERPRET"] = "1"
os.environ["CUDA_VISIBLE_DEVICES"] = ""
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # a test may import ONNX Runtime before the package does

pytest_plugins = ["tests.servers"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    if "RATECAST_DATA" not in os.environ:
        pytest.skip("RATECAST_DATA does not name a corpus folder")
    return Path(os.environ["RATECAST_DATA"])


@pytest.fixture(scope="session")
def make_bundle(tmp_path_factory):
    """Bundles of a small untrained network. Keywords change its shape."""
    import torch

    from ratecast_export.bundle import load_bundle
    from ratecast_export.export import export
    from ratecast_model.checkpoint import Checkpoint
    from ratecast_model.hyena import Hyena
    from ratecast_model.recipe import load_recipe

    shipped = load_bundle(Path(__file__).parents[1] / "service/ratecast/bundle")

    @cache
    def make(seed=0, **changes):
        config = replace(shipped.config, **{"width": 32, "filter_length": 128} | changes)
        torch.manual_seed(seed)
        network = Hyena(config).eval()
        torch.nn.init.normal_(network.fuse_rates.weight, std=0.1)
        recipe = replace(load_recipe("compact"), name="untrained", model=config)
        calibration = shipped.calibration.to_json()
        checkpoint = Checkpoint(recipe, shipped.tokenizer, network, calibration, shipped.card)
        return export(checkpoint, tmp_path_factory.mktemp("bundle"))

    return make


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    """An invented corpus of 2003 to 2012, with `toy.toml`, a recipe that trains in seconds."""
    import pandas as pd

    from ratecast_model.training.labelled import sentence_key

    folder = tmp_path_factory.mktemp("corpus")
    (folder / "documents").mkdir()
    (folder / "rates").mkdir()
    moods = {
        "Shops are empty and hiring has stalled.": "dovish",
        "Little has changed since the winter.": "neutral",
        "Prices and wages are climbing quickly.": "hawkish",
    }
    openings = {
        "fomc": "The Committee decided to {} the target for the federal funds rate {} {} percent.",
        "ecb": "The Governing Council decided to {} the main refinancing rate {} {}%.",
    }
    days, random, rows, labels = pd.date_range("1998", "2013-03"), Random(0), [], {}
    rates = {bank: pd.Series(4.0, days) for bank in openings}
    for bank, rate in rates.items():
        for day in pd.date_range("2003", "2012-12", freq="2MS") + pd.Timedelta(days=9):
            move = random.choice((-1, 0, 1))
            rate[day:] += move / 4
            verb, at = [("lower", "to"), ("keep", "at"), ("raise", "to")][move + 1]
            mood, stance = list(moods.items())[move + 1]
            mood = f"In survey {'abcdefghij'[day.year % 10]}: {mood}"
            labels[sentence_key(mood)] = stance
            text = f"{mood} {openings[bank].format(verb, at, rate[day])}"
            rows.append((f"{bank}-{day.date()}", bank, "statement", day.date(), "scheduled", text))
    columns = ["id", "bank", "kind", "released", "occasion", "text"]
    pd.DataFrame(rows, columns=columns).to_parquet(folder / "documents/statements.parquet")
    for name, rate, names in (
        ("us", rates["fomc"], ["effective", "target_upper"]),
        ("euro", rates["ecb"], ["effective", "mro", "deposit_facility"]),
    ):
        table = pd.DataFrame(dict.fromkeys(names, rate))
        table.to_csv(folder / f"rates/{name}_daily.csv", index_label="date")
    pd.Series(labels, name="stance").to_csv(folder / "stances.csv", index_label="key")
    (folder / "toy.toml").write_text(f"""
        base = "compact"
        cutoff = 2009-01-01
        bfloat16 = false
        stance_labels = '{folder / "stances.csv"}'
        model = {{ vocab_size = 600, width = 16, text_blocks = 1, filter_length = 64 }}
        pretraining = {{ steps = 8, batch_size = 2, window = 16 }}
        fine_tuning = {{ stage1_steps = 4, stage2_steps = 8, batch_size = 4, delta_start = 2 }}
    """)
    return folder


@pytest.fixture(scope="session")
def recipe(toy_corpus):
    from ratecast_model.recipe import load_recipe

    return load_recipe(str(toy_corpus / "toy.toml"))


@pytest.fixture(scope="session")
def corpus(toy_corpus):
    from ratecast_data.corpus import load_corpus

    return load_corpus(toy_corpus)
