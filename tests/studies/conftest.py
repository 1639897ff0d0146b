import pytest

from ratecast_data.corpus import load_corpus
from ratecast_model.recipe import load_recipe
from ratecast_studies.folds import walk_forward


@pytest.fixture(scope="session")
def recipe(toy_corpus):
    return load_recipe(str(toy_corpus / "toy.toml"))


@pytest.fixture(scope="session")
def corpus(toy_corpus):
    return load_corpus(toy_corpus)


@pytest.fixture(scope="session")
def walked(recipe, corpus, tmp_path_factory):
    """The folder and the tables of the toy corpus's one fold, 2009."""
    out = tmp_path_factory.mktemp("evaluation")
    return out, walk_forward(recipe, corpus, out)
