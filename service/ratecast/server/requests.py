"""Request bodies: their shape. What their values mean is checked where they are read."""

from datetime import date
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, with_config
from pydantic_core import ErrorDetails, to_json
from typing_extensions import TypedDict

from ratecast.query import Query
from ratecast_data.errors import InputError
from ratecast_data.names import HISTORY_MONTHS, MAX_TOKENS, Bank, Kind

MAX_BATCH_ITEMS = 256

EXAMPLE: dict[str, Any] = {
    "statement": "Hiring has slowed and inflation has eased. The Federal Open Market Committee"
    " decided to lower the target range for the federal funds rate by 1/4 percentage point to"
    " 4-1/4 to 4-1/2 percent.",
    "rate_history": [4.58] * HISTORY_MONTHS,
}

_STRICT = ConfigDict(strict=True, extra="forbid")


@with_config(_STRICT)
class Point(TypedDict):
    date: date
    rate: float


_Rates = Annotated[list[float], Field(fail_fast=True)]
_Points = Annotated[list[Point], Field(fail_fast=True)]


class NowcastRequest(BaseModel):
    model_config = _STRICT | ConfigDict(json_schema_extra={"examples": [EXAMPLE]})

    statement: str = Field(
        description=f"Plain text, or the bank's HTML page; up to {MAX_TOKENS:,} tokens"
    )
    rate_history: _Rates | _Points = Field(
        union_mode="left_to_right",
        description=f"The {HISTORY_MONTHS} monthly means of the effective overnight rate before"
        " the release, in percent, oldest first; or dated points, daily or monthly, in any order",
    )
    bank: Bank | None = Field(None, description="Otherwise read from the text")
    kind: Kind | None = Field(None, description="Otherwise read from the text")
    released: date | None = Field(None, description="Otherwise the text's own dateline")
    previous_rate: float | None = Field(
        None, description="The policy rate before this decision (its upper bound), in percent"
    )
    two_year_yield: float | None = Field(
        None, description="In percent, at the close before the release. It sharpens next_meeting"
    )
    model_id: str | None = Field(None, description="409 if another model is being served")


class ExplainRequest(NowcastRequest):
    previous_statement: str | None = Field(
        None, description="Text or HTML. It adds the redline, and the change in stance"
    )


class BatchRequest(BaseModel):
    model_config = _STRICT | ConfigDict(json_schema_extra={"examples": [{"items": [EXAMPLE]}]})

    items: list[Any] = Field(
        max_length=MAX_BATCH_ITEMS,
        description="Bodies of /nowcast. Each is checked alone, so a bad one fails only itself",
    )


class Asked(NamedTuple):
    query: Query
    input_hash: str
    model_id: str | None
    previous_statement: str | None


_Body = TypeVar("_Body", bound=BaseModel)


def read_request(body: bytes, shape: type[NowcastRequest]) -> Asked:
    request = _parse(shape, body)
    history: list[Any] = request.rate_history
    if history and isinstance(history[0], dict):
        history = [(point["date"], point["rate"]) for point in history]
    query = Query(
        request.statement,
        history,
        request.bank,
        request.kind,
        request.released,
        request.previous_rate,
        request.two_year_yield,
    )
    previous = request.previous_statement if isinstance(request, ExplainRequest) else None
    return Asked(query, query.digest(), request.model_id, previous)


def split_batch(body: bytes) -> list[bytes]:
    """Each item as a body of its own."""
    return [to_json(item) for item in _parse(BatchRequest, body).items]


def _parse(shape: type[_Body], body: bytes) -> _Body:
    try:
        return shape.model_validate_json(body)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_context=False, include_input=False)
    raise _input_error(shape, max(faults, key=_telling))


def _telling(fault: ErrorDetails) -> tuple[bool, int, int]:
    """A misspelt name explains a missing one. Of a union's arms, the furthest match was meant."""
    place = fault["loc"]
    index = sum(part for part in place if isinstance(part, int))
    return fault["type"] == "extra_forbidden", index, len(place)


def _input_error(shape: type[BaseModel], fault: ErrorDetails) -> InputError:
    # Within rate_history come the union's arm, the item's index and a point's key.
    field, *within = [str(part)[:40] for part in fault["loc"]] or ["body"]
    cause = fault["msg"].replace("Input should", "must")
    if fault["type"] == "extra_forbidden":
        known = Point.__annotations__ if within else shape.model_fields
        cause = f"is not a known field; the fields are {', '.join(known)}"
    elif fault["type"] == "missing":
        cause = "is required"
    place = f"item {' '.join(within[1:])} " if within[1:] else ""
    return InputError(field, place + cause)
