"""A signal source behind an OpenAI-compatible address."""

import os
import time
from typing import Annotated

import httpx
from pydantic import BaseModel, Field

from ratecast_data.errors import StudyError
from ratecast_data.labels import Example
from ratecast_studies.markets.signals import HINDSIGHT, Signal

_PROMPT = (
    "Rate the central-bank document that follows, from its own words alone. Reply with one JSON"
    ' object of three numbers from -1 to 1: "sentiment" (gloomy to confident about the economy),'
    ' "hawkishness" (easing to tightening) and "inflation_concern" (too low to too high).'
)
_PAUSES = (0, 1, 10)  # seconds before each attempt
_TIMEOUT = 300

_Rating = Annotated[float, Field(ge=-1, le=1, strict=True)]


class _Ratings(BaseModel):
    sentiment: _Rating
    hawkishness: _Rating
    inflation_concern: _Rating


class Llm:
    """Errors never quote the address, a header or a reply: any of them may hold the key."""

    def __init__(self, url: str, model: str) -> None:
        if not url.startswith(("http://", "https://")):
            raise StudyError("--url must begin with http:// or https://")
        self._url, self._model = f"{url.rstrip('/')}/chat/completions", model
        key = os.environ.get("RATECAST_LLM_KEY", "").strip()
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.description = f"{model}, {HINDSIGHT}"

    def key(self, fold: int) -> str:
        return f"{self._url} {self._model} {_PROMPT}"

    def read(self, fold: int, example: Example) -> Signal:
        messages = [
            {"role": "system", "content": _PROMPT},
            {"role": "user", "content": example.document.text},
        ]
        body = {"model": self._model, "messages": messages, "temperature": 0}
        for pause in _PAUSES:
            time.sleep(pause)
            try:
                reply = httpx.post(self._url, json=body, headers=self._headers, timeout=_TIMEOUT)
            except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
                cause = f"the request failed with {type(error).__name__}"
                continue
            if not reply.is_success:
                cause = f"the server answered {reply.status_code}"
                if reply.is_server_error or reply.status_code == httpx.codes.TOO_MANY_REQUESTS:
                    continue
                break
            if scores := _scores(reply):
                return Signal(scores, list(scores.values()))
            cause = "the reply is not JSON with the three ratings, each from -1 to 1"
        raise StudyError(
            f"{self._model} did not rate {example.document.id}: {cause}. Check --url, --model and"
            " RATECAST_LLM_KEY, and run again; the ratings so far are kept"
        )


def _scores(reply: httpx.Response) -> dict[str, float] | None:
    try:
        text = reply.json()["choices"][0]["message"]["content"]
        # Models often wrap the object in a code fence, or in a sentence.
        return _Ratings.model_validate_json(
            text[text.rindex("{") : text.rindex("}") + 1]
        ).model_dump()
    except (AttributeError, LookupError, TypeError, ValueError):
        return None
