import pytest

from ratecast_studies.folds import walk_forward


@pytest.fixture(scope="session")
def walked(recipe, corpus, tmp_path_factory):
    """The folder and the tables of the toy corpus's one fold, 2009."""
    out = tmp_path_factory.mktemp("evaluation")
    return out, walk_forward(recipe, corpus, out)
