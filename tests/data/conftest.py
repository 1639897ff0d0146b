import pandas as pd
import pytest

from ratecast_data.corpus import load_corpus
from ratecast_data.labels import build_examples
from ratecast_data.names import LabelSettings


@pytest.fixture(scope="session")
def real_corpus(data_dir):
    return load_corpus(data_dir)


@pytest.fixture(scope="session")
def real_examples(real_corpus):
    return build_examples(real_corpus, LabelSettings())


@pytest.fixture(scope="session")
def real_events(data_dir, real_examples):
    """Each row of events.csv with its example."""
    examples = {example.document.id: example for example in real_examples}
    return [(row, examples[row.id]) for row in pd.read_csv(data_dir / "events.csv").itertuples()]
