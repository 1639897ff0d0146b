"""Figures as Markdown, which reads as well in a terminal as in the docs."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, Literal

_LIBRARIES = ("onnxruntime", "onnxruntime-gpu", "torch", "transformers")


@dataclass(frozen=True)
class Target:
    what: str
    measured: float
    side: Literal["at least", "at most"]
    bound: float
    unit: str = ""

    @property
    def met(self) -> bool:
        if self.side == "at least":
            return self.measured >= self.bound
        return self.measured <= self.bound


def figure(value: float) -> str:
    """Three significant digits, or a whole number."""
    whole = isinstance(value, int) or abs(value) >= 99.95
    return f"{value:,.0f}" if whole else f"{value:#.3g}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[figure(c) if isinstance(c, float) else str(c) for c in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(header, *cells, strict=True)]
    lines = (header, ["-" * width for width in widths], *cells)
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def targets_table(targets: Iterable[Target]) -> str:
    rows = (
        (t.what, figure(t.measured) + t.unit, f"{t.side} {t.bound:g}{t.unit}", _verdict(t))
        for t in targets
    )
    return table(("Figure", "Measured", "Target", "Met"), rows)


def _verdict(target: Target) -> str:
    return "yes" if target.met else "**no**"


def machine() -> dict[str, Any]:
    about = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.+)", about)
    # A virtual machine hides its processor's generation, and the vector width matters most.
    vectors = " with AVX-512" if "avx512f" in about else " with AVX2" if "avx2" in about else ""
    installed = {d.name: d.version for library in _LIBRARIES for d in distributions(name=library)}
    return {
        "processor": name[1] + vectors if name else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "versions": {"Python": platform.python_version()} | installed,
    }


def conditions(machine: dict[str, Any]) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    return f"Measured on {machine['processor']}, cores: {machine['cores']}; {versions}."
