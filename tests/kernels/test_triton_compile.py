import json
import os
import subprocess
import sys

import pytest

from ratecast_kernels.triton_compile import configurations

SHARED_MEMORY = {80: 163 * 1024, 90: 227 * 1024}  # for one program on an A100, and an H100


@pytest.fixture(scope="module")
def footprints():
    # A process that has loaded the interpreter cannot compile.
    lines = subprocess.check_output(
        [sys.executable, "-m", "ratecast_kernels.triton_compile"],
        env=os.environ | {"TRITON_INTERPRET": "0"},
    )
    return [json.loads(line) for line in lines.splitlines()]


@pytest.mark.parametrize("architecture", SHARED_MEMORY)
def test_every_configuration_uses_tensor_cores_and_fits_the_card(footprints, architecture):
    compiled = [each for each in footprints if each["architecture"] == architecture]
    assert len(compiled) == len(list(configurations()))
    for each in compiled:
        assert each["tensor_core_instructions"] >= 12, each  # the transform's real matmuls
        assert each["shared_bytes"] <= SHARED_MEMORY[architecture], each
        assert each["spilled_bytes"] == 0, each
