"""Long work beside live requests, in short stints."""

import sys
from collections.abc import Callable
from time import perf_counter, sleep
from typing import TypeVar

_Result = TypeVar("_Result")

_STINT_SECONDS = 0.001
_RESTS_PER_STINT = 6
_LONGEST_REST_SECONDS = 0.1  # so that a model made of long steps loads little slower


def paced(work: Callable[[], _Result]) -> _Result:
    """Call `work`, which is made to rest between the functions that it calls. It blocks.

    A low priority would not do: a thread that waits for a core may be holding the GIL.
    """
    began = perf_counter()

    def rest(*_: object) -> None:
        nonlocal began
        if (stint := perf_counter() - began) > _STINT_SECONDS:
            sleep(min(_RESTS_PER_STINT * stint, _LONGEST_REST_SECONDS))
            began = perf_counter()

    sys.setprofile(rest)  # for this thread alone
    try:
        return work()
    finally:
        sys.setprofile(None)
