import os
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
