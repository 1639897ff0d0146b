"""A backtest's rows, as CSV or JSON Lines."""

import csv
import io
import os
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import orjson

from ratecast.predict.backtest import Outcome
from ratecast_data.errors import InputError
from ratecast_data.files import write_file
from ratecast_data.names import DIRECTIONS

_FORMULA_SIGNS = ("=", "+", "-", "@")
_DECISION = ("action", "change_bp", "lower_bp", "upper_bp", "votes_for", "votes_against")
_COLUMNS = (
    *("id", "released", "dated_by", "bank", "kind", "in_sample"),
    *("label", *(f"p_{direction}" for direction in DIRECTIONS[::-1])),
    *("next_label", *(f"next_p_{direction}" for direction in DIRECTIONS[::-1])),
    *_DECISION,
    *("stance", "stance_score", "tokens", "history_through", "model", "warnings", "error"),
)


class Report:
    """Checks where the rows will go before any work is done."""

    def __init__(self, out: Path | None, as_json: bool, inputs: Sequence[Path]) -> None:
        self._out, self._as_json = out, as_json
        if out is None:
            return
        suffixes = (".jsonl",) if as_json else (".csv", ".jsonl")
        if out.exists() and any(file.exists() and out.samefile(file) for file in inputs):
            raise InputError("out", f"{out} is one of the inputs")
        if out.suffix.lower() not in suffixes or out.is_dir():
            raise InputError("out", f"must be a file whose name ends in {' or '.join(suffixes)}")
        if not os.access(out.parent, os.W_OK):
            raise InputError("out", f"{out.parent} is not a folder that can be written to")
        self._as_json = out.suffix.lower() == ".jsonl"

    def write(self, outcomes: Sequence[Outcome]) -> None:
        content = b"".join(map(_json_line, outcomes)) if self._as_json else _csv(outcomes)
        if not self._out:
            sys.stdout.buffer.write(content)
            sys.stdout.flush()
        elif self._out.exists() and all(outcome.error for outcome in outcomes):
            raise InputError(
                "out", f"nothing was scored, so {self._out} stays as it is: {outcomes[0].error}"
            )
        else:
            write_file(self._out.resolve(), content)
        print(_tally(outcomes), file=sys.stderr)


def _identity(outcome: Outcome) -> dict[str, object]:
    released, dated_by = outcome.facts.released, outcome.dated_by
    return {"id": _valid(outcome.id), "released": released, "dated_by": dated_by}


def _valid(text: str | None) -> str | None:
    """A file's name may hold bytes that are not text."""
    return text and text.encode(errors="replace").decode()


def _json_line(outcome: Outcome) -> bytes:
    answer = asdict(outcome.nowcast) if outcome.nowcast else {}
    row = _identity(outcome) | answer | {"error": _valid(outcome.error)}
    return orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)


def _csv(outcomes: Sequence[Outcome]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS)
    writer.writeheader()
    writer.writerows({name: _cell(one) for name, one in _flat(each).items()} for each in outcomes)
    return text.getvalue().encode()


def _flat(outcome: Outcome) -> dict[str, object]:
    facts, nowcast = outcome.facts, outcome.nowcast
    row = _identity(outcome) | {
        "bank": facts.bank,
        "kind": facts.kind,
        "error": _valid(outcome.error),
    }
    if nowcast is None:
        return row
    if nowcast.decision:
        row |= {name: getattr(nowcast.decision, name) for name in _DECISION}
    return row | {
        "in_sample": nowcast.in_sample,
        "label": nowcast.label,
        **{f"p_{name}": p for name, p in nowcast.probabilities.items()},
        "next_label": nowcast.next_meeting.label,
        **{f"next_p_{name}": p for name, p in nowcast.next_meeting.probabilities.items()},
        "stance": nowcast.stance.label,
        "stance_score": nowcast.stance.score,
        "tokens": nowcast.tokens,
        "history_through": nowcast.history_through,
        "model": nowcast.model.id,
        "warnings": " ".join(notice.code for notice in nowcast.warnings),
    }


def _cell(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_SIGNS):
        return f"'{value}"  # or a spreadsheet would run it
    return f"{value:.6f}" if isinstance(value, float) else value


def _tally(outcomes: Sequence[Outcome]) -> str:
    scored = [outcome.nowcast for outcome in outcomes if outcome.nowcast]
    lines = [f"Scored {len(scored):,} of {len(outcomes):,} documents."]
    if seen := sum(bool(nowcast.in_sample) for nowcast in scored):
        through = scored[0].model.trained_through
        lines.append(f"In sample: {seen:,}. The model was trained through {through}.")
    if warned := Counter(notice.code for nowcast in scored for notice in nowcast.warnings):
        lines.append(f"Warnings: {', '.join(f'{n:,} {code}' for code, n in warned.items())}.")
    if errors := [outcome.error for outcome in outcomes if outcome.error]:
        lines.append(f"Failed: {len(errors):,}; see their rows. The first: {errors[0]}")
    return "\n".join(lines)
