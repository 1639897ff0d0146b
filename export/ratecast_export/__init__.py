"""Checkpoints turned into bundles, and the engines that run a bundle."""

import os

# ONNX Runtime reports to Microsoft by default, and reads this only once, as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
