"""The baseline: a bundle's weights in eager torch, with torch.fft, behind a plain FastAPI handler.

It shares the service's text cleaning, reader and calibration, so both give the same answer.
"""

import json
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

import torch
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from torch import Tensor, nn

from ratecast.nowcaster import Nowcaster
from ratecast.results import Nowcast
from ratecast_export.torch_engine import TorchEngine, load_network
from ratecast_kernels.reference import short_conv
from ratecast_model.hyena import Block, HyenaOperator


class Request(BaseModel):
    statement: str
    rate_history: list[float]


class _CachedOperator(nn.Module):
    """The Hyena operator with each filter's spectrum made once per length, as the service has."""

    def __init__(self, operator: HyenaOperator) -> None:
        super().__init__()
        self.operator = operator
        self.spectra = cache(lambda n: [torch.fft.rfft(h(n).T, 2 * n) for h in operator.filters])

    def forward(self, u: Tensor) -> Tensor:
        operator, (_, length, width) = self.operator, u.shape
        mixed = short_conv(operator.project_in(u), operator.short_taps, operator.short_bias)
        last_gate, *gates, z = torch.split(mixed, width, dim=-1)
        for gate, spectrum in zip(gates, self.spectra(length), strict=True):
            product = torch.fft.rfft((z * gate).mT, 2 * length) * spectrum
            z = torch.fft.irfft(product)[..., :length].mT
        out: Tensor = operator.project_out(last_gate * z)
        return out


def serve(model: str) -> None:
    nowcaster = Nowcaster(model, engine="onnx-cpu")
    network = load_network(nowcaster.bundle)
    for block in [module for module in network.modules() if isinstance(module, Block)]:
        block.add_module("mixer", _CachedOperator(block.mixer))
    nowcaster.engine = TorchEngine(network)
    listener = socket.create_server(("127.0.0.1", 0))

    @asynccontextmanager
    async def announce(_: FastAPI) -> AsyncIterator[None]:
        print(json.dumps({"url": "http://{}:{}".format(*listener.getsockname())}), flush=True)
        yield

    app = FastAPI(lifespan=announce)

    @app.post("/nowcast")
    def nowcast(request: Request) -> Nowcast:
        return nowcaster.nowcast(request.statement, request.rate_history)

    # The connection sits idle while Longformer takes its turn.
    config = uvicorn.Config(app, log_level="warning", timeout_keep_alive=3600)
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    serve(sys.argv[1])
