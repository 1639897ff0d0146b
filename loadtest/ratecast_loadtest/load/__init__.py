"""The service under load. Each part is a suite of its own, and this suite runs them all.

A part's `scale` shortens its runs, for a trial whose figures mean nothing.
"""

import textwrap
from functools import partial

from ratecast_loadtest.bench import measure_parts, report_parts

measure = partial(measure_parts, "load")
report = partial(report_parts, "load")


def section(title: str, method: str, *tables: str) -> str:
    return "\n\n".join([f"### {title}", textwrap.fill(method, 100), *tables])
