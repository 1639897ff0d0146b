"""The ONNX Runtime engine on its CUDA provider."""

from typing import Any

import onnxruntime

from ratecast_data.errors import EngineError
from ratecast_export.bundle import GRAPH, Bundle
from ratecast_export.onnx_engine import OnnxEngine


class CudaEngine(OnnxEngine):
    name = "onnx-cuda"
    provider, device = "CUDAExecutionProvider", "cuda"

    def _open(self, bundle: Bundle, options: Any) -> Any:
        if self.provider not in onnxruntime.get_available_providers():
            raise EngineError(f"this onnxruntime has no {self.provider}: run `make gpu`")
        onnxruntime.preload_dlls()  # finds the CUDA libraries that pip installed
        # The default search times every algorithm again for each new length.
        providers = [(self.provider, {"cudnn_conv_algo_search": "HEURISTIC"})]
        session = onnxruntime.InferenceSession(
            bundle.folder / GRAPH, options, providers, enable_fallback=False
        )
        # A provider whose libraries fail to load is left out, and nothing is raised.
        if (got := session.get_providers()[0]) != self.provider:
            raise EngineError(f"onnxruntime could not load {self.provider}, and offered {got}")
        return session
