from dataclasses import replace

import pytest
import torch

from ratecast_model.config import PRESETS
from ratecast_model.hyena import Hyena


@pytest.fixture
def network():
    torch.manual_seed(0)
    model = Hyena(replace(PRESETS["compact"], vocab_size=100, width=16, filter_length=64))
    torch.nn.init.normal_(model.fuse_rates.weight, std=0.1)
    return model
