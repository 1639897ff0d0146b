"""Every feature through every interface that has it, each beside its floor.

Each part is a suite of its own, and this suite runs them all.
"""

from functools import partial

from ratecast_loadtest.bench import measure_parts, report_parts

measure = partial(measure_parts, "features")
report = partial(report_parts, "features")
