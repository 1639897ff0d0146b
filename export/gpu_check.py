"""Check, tune and time Ratecast on this machine's card. Runs from a checkout, with no install."""

import argparse
import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("gpu.json"), help="the report to write")
    parser.add_argument(
        "--model", type=Path, default=ROOT / "service/ratecast/bundle", help="the bundle to check"
    )
    parser.add_argument(
        "--rehearse", action="store_true", help="run every step on the CPU, at toy sizes"
    )
    arguments = parser.parse_args()
    os.environ["TRITON_INTERPRET"] = str(int(arguments.rehearse))  # Triton reads it on import
    sys.path[:0] = [str(ROOT / area) for area in ("data", "kernels", "model", "export")]

    from ratecast_data.errors import RatecastError
    from ratecast_export.gpu_report import write_report

    try:
        sys.exit(0 if write_report(arguments.out, arguments.model, arguments.rehearse) else 1)
    except RatecastError as error:
        sys.exit(f"error: {error}")
