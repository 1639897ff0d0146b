"""What changed between two clean texts, word by word, whatever their typography."""

import re
from itertools import groupby

from rapidfuzz.distance import Indel, Postfix

from ratecast.results import Change, Segment

# Dashes and punctuation only part words. A minus sign belongs to its figure.
_WORD = re.compile(
    r"""["'(\[]{0,2}(?:
        (?P<minus>(?<![^\s("'\[])-)?(?:
            (?:(?P<whole>\d{1,3})-)?(?P<top>\d)/(?P<bottom>[1-9])(?![\d/])  # 4-1/4, 1/2
          | (?P<decimal>\d{1,12}(?:,\d{3}){0,4}(?:\.\d{1,6})?)              # 4.25, 1,000
        )
      | (?P<percent>%|per\ ?cent\b)
      | (?P<letters>[^\W\d_]+(?:'[^\W\d_]+)?|[$€£])
    )""",
    re.VERBOSE | re.IGNORECASE,
)
# Between two longer changes, these and figures are common to both texts only by chance.
_SMALL_WORDS = frozenset({"a", "and", "as", "at", "for", "in", "of", "on", "that", "the", "to"})

# Whether the words are the same; the old ones' start and end, then the new ones'.
_Step = tuple[bool, tuple[int, int, int, int]]


def redline(previous: str, current: str) -> tuple[tuple[Segment, ...], float]:
    """The segments, and the share of both texts' words that they have in common and in order."""
    (old_words, old_starts), (new_words, new_starts) = _words(previous), _words(current)
    steps = [
        (step.tag == "equal", (step.src_start, step.src_end, step.dest_start, step.dest_end))
        for step in Indel.opcodes(old_words, new_words)
    ]
    common = sum(span[1] - span[0] for same, span in steps if same)

    segments = []
    for same, (i, i_end, j, j_end) in _readable(steps, old_words, new_words):
        old = previous[old_starts[i] : old_starts[i_end]]
        new = current[new_starts[j] : new_starts[j_end]]
        parts: dict[Change, str] = {"same": new} if same else {"removed": old, "added": new}
        segments += [Segment(change, text) for change, text in parts.items() if text]
    words = len(old_words) + len(new_words)
    return tuple(segments), 2 * common / words if words else 1.0


def _words(text: str) -> tuple[list[str], list[int]]:
    """Each word's meaning, and the offsets that cut the text into those words."""
    found = list(_WORD.finditer(text))
    meanings = [(word["letters"] or _figure(word)).casefold() for word in found]
    return meanings, [0, *map(re.Match.start, found[1:]), len(text)]


def _figure(word: re.Match[str]) -> str:
    if word["percent"]:
        return "%"
    if decimal := word["decimal"]:
        value = float(decimal.replace(",", ""))
    else:
        value = int(word["whole"] or 0) + int(word["top"]) / int(word["bottom"])
    return str(-value if word["minus"] else value)


def _readable(steps: list[_Step], old: list[str], new: list[str]) -> list[_Step]:
    """One change for a rewritten passage, and not several that hang on its "the" and "of"."""
    steps = _joined(steps)
    sizes = [max(i_end - i, j_end - j) for _, (i, i_end, j, j_end) in steps]
    for index in range(1, len(steps) - 1):
        before, size, after = sizes[index - 1 : index + 2]
        span = steps[index][1]
        if size < min(before, after) and all(map(_is_slight, new[span[2] : span[3]])):
            steps[index] = False, span

    # A change may now end in words that both sides share.
    trimmed: list[_Step] = []
    for same, (i, i_end, j, j_end) in _joined(steps):
        tail = 0 if same else Postfix.similarity(old[i:i_end], new[j:j_end])
        trimmed.append((same, (i, i_end - tail, j, j_end - tail)))
        if tail:
            trimmed.append((True, (i_end - tail, i_end, j_end - tail, j_end)))
    return _joined(trimmed)


def _is_slight(word: str) -> bool:
    return word in _SMALL_WORDS or word[-1].isdigit()


def _joined(steps: list[_Step]) -> list[_Step]:
    runs = [(same, [span for _, span in run]) for same, run in groupby(steps, lambda step: step[0])]
    return [(same, (run[0][0], run[-1][1], run[0][2], run[-1][3])) for same, run in runs]
