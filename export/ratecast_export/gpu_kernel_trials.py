"""The GPU check's work on the kernel alone: correctness, tuning and speed."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch import Tensor

from ratecast_data.errors import EngineError
from ratecast_export.cuda_graphs import Recorder, Step
from ratecast_export.timing import side_by_side
from ratecast_kernels.triton_check import TOLERANCE, Problem, random_problem, relative_error
from ratecast_kernels.triton_conv import gated_conv
from ratecast_kernels.triton_plan import CANDIDATES, Tile, prepare_filter, tile_for

Shape = tuple[int, int, int]  # batch, channels, length


@dataclass(frozen=True)
class KernelTrials:
    device: torch.device
    lengths: Iterable[int]
    channels: int  # to tune at
    shapes: Iterable[Shape]  # to time
    large_batch: int  # of 2,048 positions, for offsets past 32 bits
    launches: int  # in one timed replay, so that the replay's own cost is lost among them
    rounds: int
    turn_s: float

    def check(self) -> dict[str, float]:
        """Relative errors against the float64 direct convolution."""
        # Drawn on the CPU, so that a card meets the very problems that the interpreter solves.
        problems = {f"length {length}": random_problem(length) for length in self.lengths}
        problems["order 3, batched"] = random_problem(2050, channels=1, batch=2, order=3)
        problems["large activations"] = loud = random_problem(300)
        loud.streams[1:] *= 10_000
        loud.taps.mul_(1e-7)
        errors = {case: problem.to(self.device).error() for case, problem in problems.items()}

        large = self._problem((self.large_batch, 1, 2048))
        last = Problem(large.streams[:, :, -1:], large.short, large.taps)
        errors[f"batch {self.large_batch}"] = relative_error(large.fused()[:, -1:], last.exact())

        if wrong := {case: error for case, error in errors.items() if not error < TOLERANCE}:
            raise EngineError(f"the kernel's relative error is over {TOLERANCE}: {wrong}")
        return errors

    def tune(self) -> dict[int, Any]:
        """Each block size's quickest tile at batch 1, of those that are right on this card."""
        report = {}
        for block, tiles in CANDIDATES.items():
            lengths = (block, 2 * block) if block == max(CANDIDATES) else (block,)
            problems = [random_problem(length).to(self.device) for length in lengths]
            right = [tile for tile in tiles if all(p.error(tile) < TOLERANCE for p in problems)]
            if not right:
                raise EngineError(f"no tile of {block} positions gives right answers")
            timed = self._problem((1, self.channels, block))
            times = self._milliseconds({str(tile): _fused(timed, tile) for tile in right})
            report[block] = {
                "best": asdict(min(right, key=lambda tile: times[str(tile)])),
                "ms": times,
            }
        return report

    def time(self, tiles: Mapping[int, Tile]) -> list[dict[str, float]]:
        rows = []
        for batch, channels, length in self.shapes:
            problem = self._problem((batch, channels, length))
            steps = {
                "fused_ms": _fused(problem, tile_for(length, tiles)),
                "rfft_ms": _rfft(problem),
            }
            shape = {"batch": batch, "channels": channels, "length": length}
            rows.append(shape | self._milliseconds(steps))
        return rows

    def _problem(self, shape: Shape) -> Problem:
        batch, channels, length = shape
        return random_problem(length, channels=channels, batch=batch, device=self.device.type)

    def _milliseconds(self, steps: Mapping[str, Step]) -> dict[str, float]:
        def repeated(step: Step) -> Step:
            return lambda: [step() is None for _ in range(self.launches)]  # keeps no result

        recorder = Recorder(self.device)
        replays = {name: recorder.record(repeated(step)) for name, step in steps.items()}
        timings = side_by_side(replays, rounds=self.rounds, turn_s=self.turn_s)
        return {name: timing.p50_ms / self.launches for name, timing in timings.items()}


def _fused(problem: Problem, tile: Tile) -> Step:
    filters = [prepare_filter(problem.taps[0], problem.streams.shape[-1], tile)]
    return lambda: gated_conv(problem.streams, problem.short, filters)


def _rfft(problem: Problem) -> Step:
    """The rival, with its spectrum cached too. It is spared the short convolutions."""
    last_gate, gate, value = problem.streams
    length = value.shape[-1]
    spectrum = torch.fft.rfft(problem.taps[0].T, 2 * length)[:, None].contiguous()

    def step() -> Tensor:
        product = torch.fft.rfft((gate * value).float(), 2 * length) * spectrum
        out: Tensor = torch.fft.irfft(product, 2 * length)[..., :length].half() * last_gate
        return out

    return step
