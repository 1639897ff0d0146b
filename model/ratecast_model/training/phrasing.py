"""Invented sentences, filled in from the templates in wordings/.

`[a|b]` picks one, `<up/down>` follows the direction, and `{slot}` draws from the lexicon, from
the opposite direction's with the prefix `anti_`.
"""

import re
import tomllib
import zlib
from fractions import Fraction
from pathlib import Path
from random import Random
from typing import Literal

from ratecast_data.names import Bank

Stock = Literal["moves", "holds", "asides", "signals", "biases", "pledges"]

_FOLDER = Path(__file__).with_name("wordings")
_CHOICE = re.compile(r"\[([^][]*)]")
_BY_DIRECTION = re.compile(r"<([^<>/]*)/([^<>]*)>")
_SLOT = re.compile(r"{(anti_)?(\w+)}")
_HELD_OUT_ONE_IN = 12


class Phrasing:
    def __init__(self, *, held_out: bool) -> None:
        """The templates for training, or the few that calibration keeps from it."""
        self._lexicon = tomllib.loads((_FOLDER / "lexicon.toml").read_text("utf-8"))
        self.templates = {
            path.stem: [
                line
                for line in path.read_text("utf-8").splitlines()
                if line and not line.startswith("#")
                if (zlib.crc32(line.encode()) % _HELD_OUT_ONE_IN == 0) == held_out
            ]
            for path in _FOLDER.glob("*.txt")
        }

    def sentence(self, stock: Stock, bank: Bank, up: bool, random: Random) -> str:
        # Reading a move from its two figures is the hardest skill, so it gets a second chance.
        drawn = random.choices(self.templates[stock], k=2)
        template = drawn[1] if "{old}" in drawn[1] else drawn[0]
        return self.fill(template, bank, up, random)

    def fill(self, template: str, bank: Bank, up: bool, random: Random) -> str:
        size = random.choice((25, 25, 25, 50, 50, 75, 100, 10))
        level = random.randrange(125 if bank == "fomc" else -50, 650, 25)
        style = random.randrange(7 if bank == "fomc" else 3)
        figures = {
            "size": _size(size, random),
            "level": _level(level, style),
            "old": _level(level - size if up else level + size, style),
        }

        def slot(match: re.Match[str]) -> str:
            opposite, name = match.groups()
            if name in figures:
                return figures[name]
            tables = ("up" if up != bool(opposite) else "down", "hold", bank)
            words: list[str] = next(
                self._lexicon[table][name] for table in tables if name in self._lexicon[table]
            )
            return words[int(len(words) * random.random() ** 1.7)]  # common words come first

        text = _CHOICE.sub(lambda match: random.choice(match[1].split("|")), template)
        text = _BY_DIRECTION.sub(lambda match: match[1 if up else 2], text)
        text = " ".join(_SLOT.sub(slot, text).split()).replace(" .", ".").replace(" ,", ",")
        return re.sub(r"(?:^|(?<=[.?] ))[a-z]", lambda match: match[0].upper(), text)


def _size(bp: int, random: Random) -> str:
    words = {
        25: ("a quarter point", "a quarter of a percentage point", "one quarter of a point"),
        50: ("half a point", "half a percentage point", "one half of a percentage point"),
        75: ("three quarters of a point", "three-quarters of a percentage point"),
        100: ("a full point", "one percentage point"),
    }.get(bp, ())
    points = (f"{Fraction(bp, 100)} percentage point", f"{bp / 100:.2f} percentage points")
    return random.choice((*[f"{bp} basis points"] * 4, f"{bp} bp", *points, *words))


def _level(bp: int, style: int) -> str:
    def mixed(bp: int) -> str:
        whole, part = divmod(bp, 100)
        return f"{whole}-{Fraction(part, 100)}".removeprefix("0-") if part else str(whole)

    return (
        f"{bp / 100:.2f}%",
        f"{bp / 100:.2f} percent",
        f"{bp / 100:g}%",
        f"{mixed(max(bp - 25, 0))} to {mixed(bp)} percent",
        f"{(bp - 25) / 100:.2f} to {bp / 100:.2f} percent",
        f"{(bp - 25) / 100:g} to {bp / 100:g} percent",
        f"{(bp - 25) / 100:.2f}-{bp / 100:.2f} percent",
    )[style]
