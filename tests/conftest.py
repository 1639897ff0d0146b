import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

# Triton reads this on import, and then runs its kernels on the CPU.
os.environ["TRITON_INTERPRET"] = "1"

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
