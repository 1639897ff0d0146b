"""14:00 on a decision day: many clients post one new statement in the same instant."""

import time
from itertools import islice, repeat
from statistics import median

from ratecast_loadtest.bench import Options, Result
from ratecast_loadtest.harness import serving
from ratecast_loadtest.load import section
from ratecast_loadtest.load.processes import counter
from ratecast_loadtest.load.traffic import Traffic
from ratecast_loadtest.load.workload import distinct, encoded, usual
from ratecast_loadtest.report import Target, figure, targets_table

_CLIENTS = 200
_BURSTS = 10


def measure(options: Options, scale: float = 1.0) -> Result:
    bursts = []
    with serving(model=options.model) as server, Traffic(server.port, _CLIENTS) as traffic:
        for request in islice(encoded(distinct(usual(options.data))), _BURSTS):
            before = counter(server, "ratecast_inferences")
            time.sleep(0.2 * scale)
            replies = traffic.closed_loop(repeat(request, _CLIENTS), _CLIENTS)
            waits = 1e3 * (replies.done - replies.sent.min())
            bursts.append(
                {
                    "inferences": round(counter(server, "ratecast_inferences") - before),
                    "answered": len(replies.having(200)),
                    "first_ms": waits.min(),
                    "last_ms": waits.max(),
                }
            )
    return {"bursts": bursts}


def report(result: Result) -> str:
    bursts = result["bursts"]
    first, last = (figure(median(b[key] for b in bursts)) for key in ("first_ms", "last_ms"))
    targets = [
        Target("Most inferences in a burst", max(b["inferences"] for b in bursts), "at most", 1),
        Target("Fewest answered", min(b["answered"] for b in bursts), "at least", _CLIENTS),
    ]
    return section(
        "The 14:00 burst",
        f"{_CLIENTS} connected clients post one new statement at once, {len(bursts)} times, with"
        f" the default settings. In the median burst the first answer is read {first} ms after the"
        f" first request is sent, and the last after {last} ms.",
        targets_table(targets),
    )
