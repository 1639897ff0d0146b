"""Record work on a card once, then replay it with a single launch."""

from collections.abc import Callable

import torch

Step = Callable[[], object]


class Recorder:
    """Its recordings share memory, so replay one at a time.

    Keep or drop them all together: dropping one frees the cuBLAS workspace that the others use.
    A step passes data only through tensors that it closes over. On a CPU, a replay calls the step.
    """

    def __init__(self, device: torch.device) -> None:
        self._on_card = device.type == "cuda"
        if self._on_card:
            self._stream = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
            self._pool = torch.cuda.graph_pool_handle()

    def record(self, step: Step) -> Step:
        """A function that does `step` and waits for it to finish."""
        if not self._on_card:
            return step
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            step()  # compiles kernels and fills caches, which a recording may not do
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            step()

        def replay(_keeps_its_tensors_alive: Step = step) -> None:
            graph.replay()
            torch.cuda.current_stream().synchronize()

        return replay
