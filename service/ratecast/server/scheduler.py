"""Cleaning, tokenizing and inference, off the event loop and sorted by what they cost.

statements  short texts
pages       long HTML, or a long history, either of which may come with a short text
bulk        long texts and the items of batches, at a low priority

A text that proves long once it is tokenized moves to `bulk` for its inference.
"""

import asyncio
from dataclasses import dataclass
from time import perf_counter

from ratecast.errors import UnavailableError
from ratecast.nowcaster import Nowcaster
from ratecast.query import Prepared, Query
from ratecast.results import Answer
from ratecast.server.lane import Lane
from ratecast.server.reader import Reader
from ratecast.settings import Settings
from ratecast_export.bundle import Bundle

_SHORT_CHARACTERS = 12_000
_SHORT_TOKENS = 2_048
_SHORT_HISTORY = 4_096  # dated points


@dataclass(slots=True)
class Computed:
    """The times are in seconds."""

    answer: Answer
    lane: str
    preprocess: float
    queue: float
    inference: float


@dataclass(slots=True, eq=False)
class _Job:
    nowcaster: Nowcaster
    query: Query
    reserved: bool
    lane: "Lane[_Job]"
    future: asyncio.Future[Computed]
    submitted: float
    prepared: Prepared | None = None
    preprocess: float = 0.0

    def settle(self, outcome: Computed | Exception) -> None:
        """From any thread."""
        if not self.future.done():
            self.future.get_loop().call_soon_threadsafe(self._resolve, outcome)

    def _resolve(self, outcome: Computed | Exception) -> None:
        if self.future.done():
            return
        if isinstance(outcome, Exception):
            self.future.set_exception(outcome)
        else:
            self.future.set_result(outcome)


class Scheduler:
    def __init__(self, settings: Settings) -> None:
        size = settings.queue_size
        self._stall_seconds = settings.stall_seconds
        self._reader = Reader()
        self._statements = Lane("statements", self._serve, settings.workers, size)
        self._pages = Lane("pages", self._serve, 1, -(-size // 4))
        self._bulk = Lane("bulk", self._serve, 1, -(-size // 16), niceness=10)
        self.lanes = (self._statements, self._pages, self._bulk)
        self.refuse_if_flooded = self._statements.refuse_if_flooded

    async def compute(self, nowcaster: Nowcaster, query: Query, in_batch: bool = False) -> Computed:
        """Cancelling this drops the work, unless the engine has begun it."""
        lane = self._bulk if in_batch else self._lane_for(query)
        future = asyncio.get_running_loop().create_future()
        job = _Job(nowcaster, query, in_batch, lane, future, perf_counter())
        lane.put(job)
        try:
            return await job.future
        except asyncio.CancelledError:
            job.lane.withdraw(job)
            raise

    def check(self) -> bool:
        """Whether every worker is well. Fails the jobs that would otherwise wait for ever."""
        well = True
        for lane in self.lanes:
            if failed := lane.failed_workers(self._stall_seconds):
                well = False
                stranded = [job for worker in failed for job in worker.jobs]
                if len(failed) == len(lane.workers):
                    while waiting := lane.take_if(lambda _: True):
                        stranded.append(waiting)
                for job in stranded:
                    job.settle(UnavailableError("the inference worker has died or stalled"))
        return well

    def close(self) -> None:
        for lane in self.lanes:
            lane.close()
        self._reader.close()

    def _lane_for(self, query: Query) -> Lane[_Job]:
        if len(query.statement) > _SHORT_CHARACTERS:
            return self._pages if "<" in query.statement[:1024] else self._bulk
        return self._pages if len(query.rate_history) > _SHORT_HISTORY else self._statements

    def _serve(self, lane: Lane[_Job], jobs: list[_Job]) -> None:
        """Batch whatever is waiting already, up to the engine's budget. Nothing waits for more."""
        nowcaster = jobs[0].nowcaster
        budget = nowcaster.engine.batch_tokens
        batch: list[tuple[_Job, Prepared]] = []
        longest = 0
        for job in jobs:  # which grows
            if prepared := self._prepare(lane, job):
                tokens = len(prepared.encoded.tokens)
                if batch and (len(batch) + 1) * max(longest, tokens) > budget:
                    self._infer(nowcaster, batch)
                    return self._infer(nowcaster, [(job, prepared)])
                batch.append((job, prepared))
                longest = max(longest, tokens)
            has_room = batch and (len(batch) + 1) * longest <= budget
            if has_room and (more := lane.take_if(lambda other: other.nowcaster is nowcaster)):
                jobs.append(more)
        return self._infer(nowcaster, batch)

    def _prepare(self, lane: Lane[_Job], job: _Job) -> Prepared | None:
        """None if the job is abandoned, fails, or moves on."""
        try:
            if job.prepared is None and not job.future.done():
                started = perf_counter()
                job.prepared = self._read(job.query, job.nowcaster.bundle)
                job.preprocess = perf_counter() - started
                if lane is not self._bulk and len(job.prepared.encoded.tokens) > _SHORT_TOKENS:
                    job.lane = self._bulk
                    self._bulk.put(job)
                    return None
        except Exception as error:
            job.settle(error)
            return None
        return None if job.future.done() else job.prepared

    def _read(self, query: Query, bundle: Bundle) -> Prepared:
        if len(query.statement) > _SHORT_CHARACTERS:
            tokenizer = bundle.tokenizer.json, bundle.config.keep_last
            return self._reader.prepare(query, bundle.id, tokenizer)
        return query.prepare(bundle.tokenizer)

    def _infer(self, nowcaster: Nowcaster, batch: list[tuple[_Job, Prepared]]) -> None:
        if not batch:
            return
        started = perf_counter()
        try:
            answers = nowcaster.infer([prepared for _, prepared in batch])
        except Exception as error:
            if len(batch) == 1:
                batch[0][0].settle(error)
            else:
                for item in batch:  # alone, so that only the item at fault fails
                    self._infer(nowcaster, [item])
            return
        inference = perf_counter() - started
        for (job, _), answer in zip(batch, answers, strict=True):
            queue = started - job.submitted - job.preprocess
            job.settle(Computed(answer, job.lane.name, job.preprocess, queue, inference))
