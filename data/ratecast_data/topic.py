"""Whether a text is central-bank English: in that language, and about the economy."""

import re

from ratecast_data.text import sentences


def _words(listed: str) -> frozenset[bytes]:
    return frozenset(listed.encode().split())


# Frequent in English, and not in its neighbours' languages.
_GRAMMAR = _words(
    "the of and to that for with this these those which are be been being were has have had it its "
    "by from at not but or would could should can may might we our they their there than more over "
    "some such about while when if what who how into up out all both most very you your he she his "
    "is was will now"
)
_FOREIGN = _words(
    "le la les des du de et est une que qui el los las del por con una y il di che della der die "
    "das und den ist nicht zu het een van te"
)

# Words are matched on their first seven letters. These three lists weigh 3, 2 and 1.
_STEM = 7
_TECHNICAL = _words(
    "inflation disinflation deflation monetary economy economic economies economist macroeconomic "
    "unemployment employment jobless payrolls recession gdp cpi pce hicp fomc fed ecb eurosystem "
    "federal policymakers liquidity treasury securities mortgage lending lenders borrowing "
    "borrowers creditors financial finance financing banking bankers banks fiscal currency "
    "exports imports tariffs households consumers investment investors refinancing "
    "deposit deposits accommodative supervisory regulatory sovereign yields equities bonds loans "
    "commodity inventories manufacturing labor labour wages depository collateral basel"
)
_TELLING = _words(
    "rates percent basis bp bps council governing policy output outlook growth prices demand "
    "activity stance spending hiring uncertainty indicators expectations credit firms "
    "markets mandate risks tightening easing funds reserves benchmark"
)
_ORDINARY = _words(
    "rate price policies committee governor governors bank central market supply risk interest "
    "target funding reserve business costs cost income wage jobs workers employers trade capital "
    "asset assets debt money dollar euro bond loan stability conditions sector industry housing "
    "energy purchases forecast recovery expansion guidance overnight facility payments government "
    "data pressures production tax budget savings participants members hike range unchanged "
    "meeting decision majority dissent dissents consensus pause reduction lowering quarter raise "
    "vote voted unanimous upward downward increase change today decided setting tighter hikes "
    "corridor projections"
)
_WEIGHTS = {
    word[:_STEM]: weight
    for weight, words in enumerate((_ORDINARY, _TELLING, _TECHNICAL), 1)
    for word in words
}
# A central banker may speak on any subject, but seldom without naming the trade.
_THE_TRADE = re.compile(r"Federal Reserve|[Tt]he Fed\b|FOMC|ECB|[Cc]entral [Bb]ank")
# Enough in a line or two: "The rate goes half a point higher.", "Today's hold was a close call."
_A_DECISION = re.compile(
    r"\b(?:[Tt]he (?:key )?rate|interest rate|(?:half|quarter|full)(?: a| of a)?[ -]point"
    r"|(?:[Aa]|[Tt]he|oday's) (?:cut|hold|hike))\b"
)
_THE_SUBJECT = re.compile(r"[Ee]conom(?:y|ic)")  # enough in a text of a speech's length

# A terse decision may name no subject: "We weighed a cut, and chose to wait." It speaks of a move,
# and of little else but choosing and timing. The words for those are matched on four letters.
_MOVES = _words(
    "rate rates range target corridor hold holds holding held pause paused pausing wait waiting "
    "stay stayed stays stand stands keep kept unchanged change changes changed move moves moved "
    "moving step cut cuts cutting lower lowered lowering trim shave decrease decline drop reduce "
    "reduction markdown ease easing raise raised raising rise rises hike lift boost bump uptick "
    "increase firming tighten tightening stimulus restraint same"
)
_SHORT_STEM = 4
_DELIBERATION = frozenset(
    word[:_SHORT_STEM]
    for word in _MOVES
    | _words(
        "did does doing done start end none nothing neither nor any anyone one two three "
        "nine first second latter last next another other others further again yet too just only "
        "them then whether whatever because instead rather after before between "
        "until soon late early now today tomorrow time week month year period meeting cycle series "
        "spring summer autumn winter january february march april may june july august september "
        "october november december upward down downward high small big large full half quarter "
        "point percent level zero floor ceiling current present existing new old prior previous "
        "choose chose choice decide decision verdict vote ballot ayes majority favor prefer oppose "
        "propose amendment option consider contemplate weigh judge argument question answer agree "
        "approve adopt confirm announce notice signal defer reverse follow take took goes going "
        "went come make made put set leave left remain continue apply effect find found see want "
        "need expect likely probably right better best course call case officials members "
        "committee governors council will shall"
    )
)

_LETTERS = bytes(
    byte if chr(byte).isalpha() or byte > 127 else ord(" ") for byte in bytes(range(256)).lower()
)
_CODE_SIGN = re.compile(r"[={}<>\\]+|[a-z][_(\[][a-z]")

# Per word.
_MOST_FOREIGN = 0.12
_MOST_CODE_SIGNS = 0.1
_LEAST_GRAMMAR = 0.1
_LEAST_POINTED = 0.015  # words that weigh over 1
_LEAST_WEIGHT = 0.1
_LEAST_WEIGHT_IF_VAGUE = 0.2  # any story has its targets, rates and committees
_LEAST_WEIGHT_IF_NOT_PROSE = 0.33  # a headline, or a table of rates
_LEAST_DELIBERATION = 0.8

_TERSE = 25  # words; too few to expect any one kind among them
_SPEECH = 500  # words
_OPENING = 600  # characters


def is_on_topic(text: str, *, commentary: bool = False) -> bool:
    """One sentence of `commentary`, which is minutes or a speech, need not show its subject."""
    if len(text) > 2 * _OPENING and is_on_topic(text[:_OPENING]):
        return True
    words = text.replace("%", " percent").encode().translate(_LETTERS).split()
    count, grammar = len(words), sum(map(_GRAMMAR.__contains__, words))
    foreign = sum(word in _FOREIGN or not word.isascii() for word in words)
    if foreign > max(grammar, _MOST_FOREIGN * count):
        return False
    if len(_CODE_SIGN.findall(text)) > 1 + _MOST_CODE_SIGNS * count:
        return False

    weights = list(filter(None, (_WEIGHTS.get(word[:_STEM]) for word in words)))
    if commentary and (grammar or weights) and len(sentences(text)) == 1:
        return True
    if grammar < (1 if count <= _TERSE else _LEAST_GRAMMAR * count):
        return sum(weights) >= _LEAST_WEIGHT_IF_NOT_PROSE * count or _deliberates(words)
    pointed = count <= _TERSE or len(weights) - weights.count(1) >= _LEAST_POINTED * count
    least = _LEAST_WEIGHT if pointed else _LEAST_WEIGHT_IF_VAGUE
    if sum(weights) >= max(least * count, 2) or _THE_TRADE.search(text):
        return True
    if count <= 2 * _TERSE:
        return bool(_A_DECISION.search(text)) or _deliberates(words)
    return count > _SPEECH and bool(_THE_SUBJECT.search(text))


def _deliberates(words: list[bytes]) -> bool:
    stems = [word[:_SHORT_STEM] for word in words if len(word) > 2 and word not in _GRAMMAR]
    known = sum(map(_DELIBERATION.__contains__, stems))
    # Each move after the first, and each word of the trade, makes up for one unknown word.
    moves = sum(map(_MOVES.__contains__, words))
    hints = moves - 1 + sum(word[:_STEM] in _WEIGHTS for word in words)
    return moves > 0 and known + hints >= _LEAST_DELIBERATION * len(stems)
