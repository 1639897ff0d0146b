"""The float32 torch network as an engine: the reference that the others are held to."""

from collections.abc import Sequence

import torch
from safetensors.torch import load_file

from ratecast_data.tokens import Encoded
from ratecast_export.bundle import TAPS_PREFIX, WEIGHTS, Bundle
from ratecast_export.engine import Outputs
from ratecast_model.batching import predict
from ratecast_model.hyena import Hyena


def load_network(bundle: Bundle) -> Hyena:
    network = Hyena(bundle.config)
    stored = load_file(bundle.folder / WEIGHTS)
    network.load_state_dict({k: v for k, v in stored.items() if not k.startswith(TAPS_PREFIX)})
    return network.eval()


class TorchEngine:
    name = "torch"
    batch_tokens = 0

    def __init__(self, network: Hyena) -> None:
        self.network = network

    @torch.inference_mode()
    def run(self, batch: Sequence[Encoded]) -> list[Outputs]:
        out = predict(self.network, batch)
        columns = [
            part.cpu().numpy() for part in (out.week, out.next_meeting, out.stance, out.pooled)
        ]
        return [Outputs(*row) for row in zip(*columns, strict=True)]

    def warm(self) -> None:
        """Eager torch prepares nothing."""
