"""The `Nowcaster` behind LitServe: its ZeroMQ queue, uvloop, orjson, and no access log."""

import json
import sys
from typing import Any

import litserve
import orjson
from fastapi import Request, Response

from ratecast_loadtest.load.rival_model import Setup


class Api(litserve.LitAPI):  # type: ignore[misc]
    def __init__(self, setup: Setup) -> None:
        super().__init__(api_path="/nowcast")
        self._setup = setup

    def setup(self, device: str) -> None:
        self._nowcaster = self._setup.load()

    def decode_request(self, request: Request) -> Any:
        return request

    def predict(self, body: dict[str, Any]) -> bytes:
        return orjson.dumps(self._nowcaster.nowcast(**body))

    def encode_response(self, output: bytes) -> Response:
        return Response(output, media_type="application/json")


if __name__ == "__main__":
    setup = Setup(**json.loads(sys.argv[2]))
    server = litserve.LitServer(
        Api(setup), "cpu", workers_per_device=setup.workers, fast_queue=True
    )
    server.run(
        "127.0.0.1",
        int(sys.argv[1]),
        log_level="error",
        generate_client_file=False,
        loop="uvloop",
        http="httptools",
        access_log=False,
        timeout_keep_alive=3600,
    )
