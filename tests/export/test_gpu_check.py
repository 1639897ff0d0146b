import json
import subprocess
import sys
from pathlib import Path

import torch

from ratecast_export.triton_engine import TUNING_VARIABLE, tuned_tiles
from ratecast_kernels.triton_plan import CANDIDATES

COMMAND = Path(__file__).parents[2] / "export/gpu_check.py"
ABSENT = ("ftfy", "onnx", "onnxruntime", "pandas", "pyarrow", "scipy", "selectolax", "sklearn")
# A bare GPU host: the checkout is not on the path, and the packages above are not installed.
ON_A_BARE_HOST = f"""
import runpy, sys
sys.modules.update(dict.fromkeys({ABSENT}))
root = {str(COMMAND.parents[1])!r}
sys.path = [path for path in sys.path if path.rpartition("/")[0] != root]
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def test_a_rehearsal_runs_every_step_and_tunes_the_engine(make_bundle, tmp_path, monkeypatch):
    bundle = make_bundle(width=8, text_blocks=1, shared_blocks=1, keep_last=64)
    out = tmp_path / "gpu.json"
    options = ["--rehearse", "--model", bundle.folder, "--out", out]
    subprocess.run([sys.executable, "-c", ON_A_BARE_HOST, COMMAND, *options], check=True)

    report = json.loads(out.read_text())
    assert report["card"] == "cpu"
    assert report["failures"] == {}
    assert {"paper", "longformer stock", "longformer compiled"} <= report["headline"].keys()
    assert report["lengths"]["64"].keys() == {"compact", "paper"}  # too long for these rivals
    assert all(figure > 0 for figure in report["targets"].values())

    monkeypatch.setenv(TUNING_VARIABLE, str(out))
    assert tuned_tiles(torch.device("cpu")).keys() == CANDIDATES.keys()
