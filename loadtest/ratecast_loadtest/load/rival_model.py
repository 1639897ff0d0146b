"""What a rival server is given to serve."""

import gc
from dataclasses import dataclass

from ratecast import Nowcaster


@dataclass(frozen=True)
class Setup:
    model: str | None
    eager: bool
    workers: int
    threads: int

    def load(self) -> Nowcaster:
        nowcaster = Nowcaster(self.model, "onnx-cpu")
        if self.eager:
            import torch

            from ratecast_export.torch_engine import TorchEngine, load_network

            torch.set_num_threads(self.threads)
            nowcaster.engine = TorchEngine(load_network(nowcaster.bundle))
        nowcaster.engine.warm()
        gc.freeze()
        return nowcaster
