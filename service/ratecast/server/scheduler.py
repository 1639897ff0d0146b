"""Cleaning, tokenizing and inference, off the event loop and sorted by what they cost.

statements    short texts
pages         long HTML, which may yet hold a short text
explanations  either of those for /explain, which thus takes no nowcast's place
bulk          long texts and the items of batches, at a low priority

A text that proves long once it is tokenized moves to `bulk` for its inference.
"""

import asyncio
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Generic, TypeVar

from ratecast.errors import UnavailableError
from ratecast.explain.outline import ExplainQuery
from ratecast.nowcaster import Nowcaster
from ratecast.query import Prepared, Query
from ratecast.results import Answer, Reasons
from ratecast.server.lane import Lane
from ratecast.server.reader import Readable, Reader
from ratecast.settings import Settings
from ratecast_export.bundle import Bundle

_SHORT_CHARACTERS = 12_000
_SHORT_TOKENS = 2_048

_Answer = TypeVar("_Answer")


@dataclass(slots=True)
class Computed(Generic[_Answer]):
    """The times are in seconds."""

    answer: _Answer
    lane: str
    preprocess: float
    queue: float
    inference: float


@dataclass(slots=True, eq=False)
class _Job:
    nowcaster: Nowcaster
    step: Callable[[Sequence[Any]], list[Any]]
    """The nowcaster's method that takes prepared queries to answers."""
    query: Readable
    reserved: bool
    lane: "Lane[_Job]"
    future: asyncio.Future[Computed[Any]]
    submitted: float
    prepared: Prepared | None = None
    preprocess: float = 0.0

    def settle(self, outcome: Computed[Any] | Exception) -> None:
        """From any thread."""
        if not self.future.done():
            self.future.get_loop().call_soon_threadsafe(self._resolve, outcome)

    def _resolve(self, outcome: Computed[Any] | Exception) -> None:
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
        # One each: a long redline would otherwise hold up the nowcast of a page.
        self._readers = {Query: Reader(), ExplainQuery: Reader()}
        self._ahead_of_loop = threading.Semaphore(settings.workers)
        self._statements = Lane("statements", self._serve_in_step, settings.workers, size)
        self._pages = Lane("pages", self._serve, 1, -(-size // 4))
        self._explanations = Lane("explanations", self._serve, 1, -(-size // 4))
        self._bulk = Lane("bulk", self._serve, 1, -(-size // 16), niceness=10)
        self.lanes = (self._statements, self._pages, self._explanations, self._bulk)
        self.refuse_if_flooded = self._statements.refuse_if_flooded

    async def compute(
        self, nowcaster: Nowcaster, query: Query, in_batch: bool = False
    ) -> Computed[Answer]:
        """Cancelling this drops the work, unless the engine has begun it."""
        lane = self._bulk if in_batch else self._lane_for(query)
        return await self._submit(nowcaster, nowcaster.infer, query, lane, reserved=in_batch)

    async def explain(
        self, nowcaster: Nowcaster, query: ExplainQuery
    ) -> Computed[tuple[Answer, Reasons]]:
        texts = (query.query.statement, query.previous_statement or "")
        lane = self._bulk if any(map(_is_long_text, texts)) else self._explanations
        return await self._submit(nowcaster, nowcaster.dissect, query, lane, reserved=False)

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
        for reader in self._readers.values():
            reader.close()

    async def _submit(
        self,
        nowcaster: Nowcaster,
        step: Callable[[Sequence[Any]], list[_Answer]],
        query: Readable,
        lane: Lane[_Job],
        reserved: bool,
    ) -> Computed[_Answer]:
        future = asyncio.get_running_loop().create_future()
        job = _Job(nowcaster, step, query, reserved, lane, future, perf_counter())
        lane.put(job)
        try:
            return await job.future
        except asyncio.CancelledError:
            job.lane.withdraw(job)
            raise

    def _lane_for(self, query: Query) -> Lane[_Job]:
        if query.characters > _SHORT_CHARACTERS:
            return self._bulk if _is_long_text(query.statement) else self._pages
        return self._statements

    def _serve_in_step(self, lane: Lane[_Job], jobs: list[_Job]) -> None:
        """Once a queue forms, keep to the event loop's pace.

        A loop that has to fight for the GIL falls ever further behind with its refusals.
        """
        self._serve(lane, jobs)
        if lane.depth > lane.capacity // 8:
            self._ahead_of_loop.acquire()
            jobs[0].future.get_loop().call_soon_threadsafe(self._ahead_of_loop.release)

    def _serve(self, lane: Lane[_Job], jobs: list[_Job]) -> None:
        """Batch whatever is waiting already, up to the engine's budget. Nothing waits for more."""
        step, budget = jobs[0].step, jobs[0].nowcaster.engine.batch_tokens
        batch: list[tuple[_Job, Prepared]] = []
        longest = 0
        for job in jobs:  # which grows
            if prepared := self._prepare(lane, job):
                tokens = prepared.longest
                if batch and (len(batch) + 1) * max(longest, tokens) > budget:
                    self._infer(batch)
                    return self._infer([(job, prepared)])
                batch.append((job, prepared))
                longest = max(longest, tokens)
            has_room = batch and (len(batch) + 1) * longest <= budget
            if has_room and (more := lane.take_if(lambda other: other.step == step)):
                jobs.append(more)
        return self._infer(batch)

    def _prepare(self, lane: Lane[_Job], job: _Job) -> Prepared | None:
        """None if the job is abandoned, fails, or moves on."""
        try:
            if job.prepared is None and not job.future.done():
                started = perf_counter()
                job.prepared = self._read(job.query, job.nowcaster.bundle)
                job.preprocess = perf_counter() - started
                if lane is not self._bulk and job.prepared.longest > _SHORT_TOKENS:
                    job.lane = self._bulk
                    self._bulk.put(job)
                    return None
        except Exception as error:
            job.settle(error)
            return None
        return None if job.future.done() else job.prepared

    def _read(self, query: Readable, bundle: Bundle) -> Prepared:
        if query.characters > _SHORT_CHARACTERS:
            tokenizer = bundle.tokenizer.json, bundle.config.keep_last
            return self._readers[type(query)].prepare(query, bundle.id, tokenizer)
        return query.prepare(bundle.tokenizer)

    def _infer(self, batch: list[tuple[_Job, Prepared]]) -> None:
        if not batch:
            return
        started = perf_counter()
        try:
            answers = batch[0][0].step([prepared for _, prepared in batch])
        except Exception as error:
            if len(batch) == 1:
                batch[0][0].settle(error)
            else:
                for item in batch:  # alone, so that only the item at fault fails
                    self._infer([item])
            return
        inference = perf_counter() - started
        for (job, _), answer in zip(batch, answers, strict=True):
            queue = started - job.submitted - job.preprocess
            job.settle(Computed(answer, job.lane.name, job.preprocess, queue, inference))


def _is_long_text(statement: str) -> bool:
    """A long page may yet hold a short text."""
    return len(statement) > _SHORT_CHARACTERS and "<" not in statement[:1024]
