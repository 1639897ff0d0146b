"""The names, limits and label settings that every area shares."""

from dataclasses import dataclass
from typing import Literal, get_args

Bank = Literal["fomc", "ecb"]
Kind = Literal["statement", "minutes", "press_conference", "speech"]
Direction = Literal["down", "stable", "up"]
Action = Literal["cut", "hold", "hike", "unknown"]
Stance = Literal["dovish", "neutral", "hawkish"]

BANKS: tuple[Bank, ...] = get_args(Bank)
KINDS: tuple[Kind, ...] = get_args(Kind)
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)
STANCES: tuple[Stance, ...] = get_args(Stance)

# In the order of DIRECTIONS, so that an index means the same move in both.
KNOWN_ACTIONS: tuple[Action, ...] = ("cut", "hold", "hike")

# Minutes and speeches only quote decisions that are already public.
ANNOUNCING_KINDS: tuple[Kind, ...] = ("statement", "press_conference")

HISTORY_MONTHS = 48
MAX_TOKENS = 32_768
# In percent. The federal funds rate peaked at 22, and the euro rate bottomed at -0.6.
LOWEST_RATE, HIGHEST_RATE = -5.0, 30.0


@dataclass(frozen=True)
class LabelSettings:
    """The week label: the change over this window, beyond this threshold."""

    window_days: int = 7
    threshold_bp: float = 5.0
