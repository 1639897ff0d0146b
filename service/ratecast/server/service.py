"""What the routes do: find or compute an answer, and keep a record of it."""

import asyncio
from dataclasses import dataclass, field
from time import perf_counter
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl

import orjson

from ratecast.errors import NotFoundError, Problem, ServiceError
from ratecast.explain.outline import ExplainQuery
from ratecast.nowcaster import Nowcaster, latency_ms
from ratecast.query import Query
from ratecast.results import Answer, Batch, Comparison, Contender, Explanation, FailedItem, Nowcast
from ratecast.server.cache import Flights, MemoryCache
from ratecast.server.logs import Log, trace
from ratecast.server.metrics import Metrics
from ratecast.server.parser import Parser
from ratecast.server.requests import ExplainRequest, NowcastRequest
from ratecast.server.rival import Rival
from ratecast.server.scheduler import Computed, Scheduler
from ratecast.server.uploads import ReadStatement, Uploads

if TYPE_CHECKING:
    from ratecast.server.redis_store import RedisStore

_BATCH_WINDOW = 8  # items in the queue at once, so that other long texts get their turn

_Found = Answer | Computed[Answer]


@dataclass(slots=True)
class Call:
    request_id: str
    started: float
    query_string: bytes = b""


@dataclass
class Service:
    nowcaster: Nowcaster
    """A reload replaces it. A request keeps the one that it began with."""
    scheduler: Scheduler
    metrics: Metrics
    log: Log
    cache: MemoryCache | None = None
    redis: "RedisStore | None" = None
    rival: Rival | None = None
    parser: Parser = field(default_factory=Parser)
    uploads: Uploads = field(default_factory=Uploads)
    _flights: Flights[_Found] = field(default_factory=Flights)
    _comparing: asyncio.Lock = field(default_factory=asyncio.Lock)

    def refuse_if_flooded(self) -> None:
        self.scheduler.refuse_if_flooded(admitted=len(self._flights))

    async def nowcast(self, body: bytes, call: Call) -> Nowcast:
        return await self._nowcast(self.nowcaster, body, call, in_batch=False)

    async def batch(self, body: bytes, call: Call) -> Batch:
        bodies = await self.parser.items(body)
        nowcaster, window = self.nowcaster, asyncio.Semaphore(_BATCH_WINDOW)

        async def answer(item: bytes, own: Call) -> Nowcast | FailedItem:
            try:
                return await self._nowcast(nowcaster, item, own, in_batch=True)
            except Exception as error:
                return FailedItem(self.failure(error, own))
            finally:
                window.release()

        tasks = []
        async with asyncio.TaskGroup() as group:
            for index, item in enumerate(bodies):
                await window.acquire()
                own = Call(f"{call.request_id}.{index}", perf_counter())
                tasks.append(group.create_task(answer(item, own)))
                await asyncio.sleep(0)  # parse one item in each turn of the event loop
        return Batch([task.result() for task in tasks])

    async def explain(self, body: bytes, call: Call) -> Explanation:
        nowcaster = self.nowcaster
        query, input_hash, model_id, previous = await self.parser.request(body, ExplainRequest)
        nowcaster.require(model_id)
        computed = await self.scheduler.explain(nowcaster, ExplainQuery(query, previous))
        stages = computed.preprocess, computed.queue, computed.inference
        latency = latency_ms(perf_counter() - call.started, *stages)
        explained = nowcaster.explanation(*computed.answer, call.request_id, input_hash, latency)
        self.metrics.observe(latency, computed.lane)
        self.metrics.inferences.inc()
        self._audit("explain", explained.nowcast)
        return explained

    async def read_statement(self, body: bytes, call: Call) -> ReadStatement:
        return await self.uploads.statement(body)

    async def read_rates(self, body: bytes, call: Call) -> orjson.Fragment:
        parameters = dict(parse_qsl(call.query_string.decode(errors="replace")))
        return await self.uploads.rates(body, parameters.get("column"))

    async def compare(self, body: bytes, call: Call) -> Comparison:
        if self.rival is None:
            raise NotFoundError("start the service with --compare to enable /compare")
        nowcaster = self.nowcaster
        query, _, model_id, _ = await self.parser.request(body, NowcastRequest)
        nowcaster.require(model_id)
        async with self._comparing:  # one pass at a time, or each would slow the other
            computed = await self.scheduler.compute(nowcaster, query)
            self.metrics.inferences.inc()
            longformer = await self.rival.ask_async(query.statement)

        answer, bundle = computed.answer, nowcaster.bundle
        stages = (computed.preprocess, 0.0, computed.inference)
        latency = latency_ms(sum(stages), *stages)
        hyena = Contender(
            latency.total,
            answer.tokens,
            bundle.card["parameters"],
            answer.tokens == bundle.config.keep_last,
            answer.network_probabilities,
        )
        self.metrics.observe(latency, "compare")
        for stage in ("total", "inference"):
            self.metrics.stage("longformer", stage, "compare").observe(longformer.latency_ms / 1000)
        whole = not (hyena.truncated or longformer.truncated)
        ratio = round(longformer.latency_ms / hyena.latency_ms, 2) if whole else None
        return Comparison(hyena, longformer, ratio, call.request_id)

    def failure(self, error: Exception, call: Call) -> Problem:
        """Count and log an error. Its message may hold a caller's words, so it is not logged."""
        problem = Problem.of(error)
        self.metrics.errors(problem.code).inc()
        details = trace(error) if problem.code == ServiceError.code else {}
        self.log.write("error", request_id=call.request_id, code=problem.code, **details)
        # The traceback's frames hold the request, in a cycle that only a full collection frees.
        error.__traceback__ = None
        return problem

    async def _nowcast(
        self, nowcaster: Nowcaster, body: bytes, call: Call, in_batch: bool
    ) -> Nowcast:
        query, input_hash, model_id, _ = await self.parser.request(body, NowcastRequest, in_batch)
        nowcaster.require(model_id)
        if self.cache is None:
            found: _Found = await self.scheduler.compute(nowcaster, query, in_batch)
        else:
            found = await self._find(self.cache, nowcaster, query, input_hash, in_batch)

        total = perf_counter() - call.started
        if isinstance(found, Computed):
            answer, lane = found.answer, found.lane
            latency = latency_ms(total, found.preprocess, found.queue, found.inference)
        else:
            answer, lane, latency = found, "cache", latency_ms(total)
        nowcast = nowcaster.result(answer, lane == "cache", call.request_id, input_hash, latency)
        asyncio.get_running_loop().call_soon(self._record, nowcast, lane)  # once it is sent
        return nowcast

    async def _find(
        self, cache: MemoryCache, nowcaster: Nowcaster, query: Query, digest: str, in_batch: bool
    ) -> _Found:
        key = f"{nowcaster.info.id}:{nowcaster.info.engine}:{digest}"
        if answer := cache.get(key):
            self.metrics.lookups("memory").inc()
            return answer

        async def fetch() -> _Found:
            if self.redis and (shared := await self.redis.get(key)):
                self.metrics.lookups("redis").inc()
                cache.put(key, shared)
                return shared
            self.metrics.lookups("miss").inc()
            computed = await self.scheduler.compute(nowcaster, query, in_batch)
            cache.put(key, computed.answer)
            if self.redis:
                self.redis.put(key, computed.answer)
            return computed

        # A statement must not wait for a batch's copy of itself, at the back of the bulk lane.
        found, repeated = await self._flights.share((key, in_batch), fetch)
        if repeated:
            self.metrics.lookups("in_flight").inc()
            return found.answer if isinstance(found, Computed) else found
        return found

    def _record(self, nowcast: Nowcast, lane: str) -> None:
        metrics = self.metrics
        metrics.observe(nowcast.latency_ms, lane)
        metrics.predictions(nowcast.bank, nowcast.label).inc()
        for notice in nowcast.warnings:
            metrics.warnings(notice.code).inc()
        if not nowcast.cached:
            metrics.inferences.inc()
            if self.redis:
                self.redis.publish(nowcast)
        self._audit("nowcast", nowcast)

    def _audit(self, event: str, nowcast: Nowcast) -> None:
        decision = nowcast.decision
        self.log.write(
            event,
            request_id=nowcast.request_id,
            input_hash=nowcast.input_hash,
            model=nowcast.model.id,
            engine=nowcast.model.engine,
            bank=nowcast.bank,
            kind=nowcast.kind,
            label=nowcast.label,
            probabilities=nowcast.probabilities,
            next_meeting=nowcast.next_meeting.probabilities,
            action=decision and decision.action,
            change_bp=decision and decision.change_bp,
            stance=nowcast.stance.score,
            warnings=[notice.code for notice in nowcast.warnings],
            cached=nowcast.cached,
            latency_ms=nowcast.latency_ms.total,
        )
