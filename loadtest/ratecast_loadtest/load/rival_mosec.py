"""The `Nowcaster` behind mosec: one stage, no batching delay, orjson, and no access log."""

import json
import os
import sys
from typing import Any

import mosec
import orjson

from ratecast_loadtest.load.rival_model import Setup


class Worker(mosec.Worker):
    def __init__(self) -> None:
        self._nowcaster = Setup(**json.loads(os.environ["SETUP"])).load()

    def deserialize(self, data: bytes) -> Any:
        return orjson.loads(data)

    def forward(self, data: dict[str, Any]) -> Any:
        return self._nowcaster.nowcast(**data)

    def serialize(self, data: Any) -> bytes:
        return orjson.dumps(data)


if __name__ == "__main__":
    port, os.environ["SETUP"] = sys.argv[1:]  # the workers take no arguments
    setup = Setup(**json.loads(os.environ["SETUP"]))
    # Its metrics are on the same port.
    sys.argv[1:] = ["--address", "127.0.0.1", "--port", port, "--log-level", "error"]
    server = mosec.Server()  # type: ignore[no-untyped-call]
    server.append_worker(Worker, num=setup.workers, route="/nowcast")
    server.run()  # type: ignore[no-untyped-call]
