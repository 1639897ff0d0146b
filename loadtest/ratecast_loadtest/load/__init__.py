"""The service under load. Each part is a suite of its own, and this suite runs them all.

A part's `scale` shortens its runs, for a trial whose figures mean nothing.
"""

import sys
import textwrap

from ratecast_loadtest.bench import SUITES, Options, Result, load_suite

_PARTS = [name for name in SUITES if name.startswith("load.")]


def measure(options: Options) -> Result:
    results = {}
    for part in _PARTS:
        print(f"{part}: {SUITES[part]}", file=sys.stderr)
        results[part] = load_suite(part).measure(options)
    return results


def report(result: Result) -> str:
    return "\n\n".join(load_suite(part).report(result[part]) for part in _PARTS)


def section(title: str, method: str, *tables: str) -> str:
    return "\n\n".join([f"### {title}", textwrap.fill(method, 100), *tables])
