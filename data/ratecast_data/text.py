"""One path from what a bank publishes to clean text, for training and serving.

Every step first asks cheaply whether it has work, since most requests need none of them.
"""

import html
import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

_TAG = re.compile(
    r"<(?:!doctype|/?(?:html|body|main|article|div|p|br|span|a|b|i|u|em|strong|font|sup|ul|ol|li"
    r"|table|pre|h[1-6]))(?:\s[^<>]*)?/?>",
    re.IGNORECASE,
)
# With its semicolon only, so that "R&D" and "S&para" stay as they are.
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z]\w{1,30});")

_PLAIN_BYTES = bytes(range(32, 127)) + b"\n"
# How UTF-8's lead bytes look when read as Windows-1252 or Latin-1.
_MOJIBAKE_LEADS = frozenset("ÂÃÅâï")
_FRACTION_SIGNS = frozenset("¼½¾⅓⅔⅛⅜⅝⅞")
_SIGN_AFTER_DIGIT = re.compile(r"([¼½¾⅓⅔⅛⅜⅝⅞])(?<=\d.)")
_SPACED_FRACTION = re.compile(r"(?<![\d.,/-])(\d\d?) (?=[1357]/[248](?![\d/]))")
_SPACED_FRACTION_HINT = re.compile(r"/(?<=\d \d/)")
_FOLDS = {
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"),
    **dict.fromkeys("\u2014\u2015", "--"),
    **dict.fromkeys("\u2018\u2019\u201a\u201b\u2032\u00b4\u02bc", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u201f\u2033\u00ab\u00bb", '"'),
    **dict.fromkeys("\u2044\u2215", "/"),
    **dict.fromkeys("\r\v\x85\u2028", "\n"),
    **dict.fromkeys("\f\u2029", "\n\n"),
    "\t": " ",
    # Footnote marks: as digits they would change the number that they follow.
    **dict.fromkeys("⁰¹²³⁴⁵⁶⁷⁸⁹", ""),
}
_ACCENTED = re.compile(r"\w[\u0300-\u036f]{1,3}")
_INVISIBLE = frozenset({"Cc", "Cf", "Cs", "Co"})  # controls, format marks, surrogates, private use
_DECODING_PASSES = 4  # escaped markup and double encodings come off one layer at a time

_QUOTING = re.compile(r"^(?:>+(?: |$))+", re.MULTILINE)  # the margin of a forwarded email
_LONGEST_HEADING = 60
_WIDEST_WRAP = 160
# A roll of names, broken between "Ann B." and "Roe;".
_INITIAL = re.compile(r" [A-Z]\.")
_SURNAME_IN_ROLL = re.compile(r"[A-Z][\w'-]{1,30}(?:;|, (?:who|Jr|Chair|Vice)|\.)")

_ABBREVIATION = (
    r"(?:[A-Z]|[a-z]\.[a-z]|Mr|Mrs|Ms|Messrs|Mses|Dr|Prof|St|Jr|Sr|No|Nos|vs|Vol|vol|pp|al"
    r"|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)"
)
_ENDS_IN_ABBREVIATION = re.compile(rf"(?<![\w'&-]){_ABBREVIATION}\.$")
# After "U.S." or "p.m.", only a word like these shows that a new sentence has begun.
_OPENER = re.compile(r"(?:The|This|These|That|In|It|We|But|However|At|As|Voting)[ ,]")
# The last part passes over the many initials in a roll of names, which is quicker here.
_SENTENCE_GAP = re.compile(
    rf"""[.!?]["')\]]{{0,2}} (?=["'(\[]?[A-Z\d])(?:(?<! [A-Z]\. )|(?={_OPENER.pattern}))"""
)


def clean(raw: str) -> str:
    """Plain text or an HTML page, as paragraphs separated by one newline."""
    text = raw
    for _ in range(_DECODING_PASSES):
        text, before = _fold_characters(_strip_markup(text)), text
        if text == before:
            break
    if ">" in text:
        text = _QUOTING.sub("", text)
    text = "\n".join(_paragraphs(text))
    return _SPACED_FRACTION.sub(r"\1-", text) if _SPACED_FRACTION_HINT.search(text) else text


def sentences(text: str) -> list[str]:
    """The sentences of clean text. None spans two paragraphs."""
    found = []
    for paragraph in text.split("\n"):
        start = 0
        for gap in _SENTENCE_GAP.finditer(paragraph):
            stop = gap.start() + 1
            abbreviated = _ENDS_IN_ABBREVIATION.search(paragraph, max(stop - 8, 0), stop)
            if not abbreviated or _OPENER.match(paragraph, gap.end()):
                found.append(paragraph[start : gap.end() - 1])
                start = gap.end()
        if paragraph:
            found.append(paragraph[start:])
    return found


def _strip_markup(text: str) -> str:
    if "<" in text and _TAG.search(text):
        from ratecast_data.pages import page_text

        return page_text(text.encode(errors="ignore").decode())
    if "&" in text:
        return _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]};"), text)
    return text


def _unusual_characters(text: str) -> set[str]:
    """All but printable ASCII and the newline. Bytes are many times quicker than a pattern."""
    rest = text.encode(errors="surrogatepass").translate(None, _PLAIN_BYTES)
    return set(rest.decode(errors="surrogatepass"))


def _fold_characters(text: str) -> str:
    unusual = _unusual_characters(text)
    if not unusual:
        return text
    if not unusual.isdisjoint(_MOJIBAKE_LEADS):
        import ftfy

        text = "\n".join(map(ftfy.fix_encoding, text.split("\n")))
        unusual = _unusual_characters(text)
    if "\x1b" in unusual:  # saved from a terminal, with its colours
        from ftfy.fixes import remove_terminal_escapes

        text = remove_terminal_escapes(text)
    if "\r" in unusual:
        text = text.replace("\r\n", "\n")
    if not unusual.isdisjoint(_FRACTION_SIGNS):
        text = _SIGN_AFTER_DIGIT.sub(r"-\1", text)
    if len(unusual) > 32:  # one slow pass, instead of a quick one for each character
        text = text.translate({ord(character): _fold(character) for character in unusual})
    else:
        for character in unusual:
            text = text.replace(character, _fold(character))
    if any(map(unicodedata.combining, unusual)):  # letter by letter: NFC is quadratic in accents
        text = _ACCENTED.sub(lambda letter: unicodedata.normalize("NFC", letter[0]), text)
    return text


@lru_cache(maxsize=4096)
def _fold(character: str) -> str:
    if character in _FOLDS:
        return _FOLDS[character]
    if unicodedata.category(character) in _INVISIBLE:
        return ""
    return "".join(_FOLDS.get(part, part) for part in unicodedata.normalize("NFKC", character))


def _paragraphs(text: str) -> list[str]:
    """Collapse white space, and join the lines that were broken to fit a page."""
    lines = [" ".join(line.split()) if "  " in line else line.strip() for line in text.split("\n")]
    width = max(map(len, lines))
    wrapped = width <= _WIDEST_WRAP and any(
        line and _runs_on(above, len(above), line) for above, line in pairwise(lines) if above
    )
    # Where blank lines mark the paragraphs, a line need not be quite full to have been wrapped.
    full = width * 0.75 if "" in lines[1:-1] else width

    paragraphs: list[list[str]] = []
    above, length = "", 0
    for line in lines:
        if line:
            filled = wrapped and above and len(f"{above} {line.partition(' ')[0]}") > full
            if filled or (paragraphs and _runs_on(paragraphs[-1][-1], length, line)):
                joined = _joint(paragraphs[-1][-1], line) + line
                paragraphs[-1].append(joined)
                length += len(joined)
            else:
                paragraphs.append([line])
                length = len(line)
        above = line
    return ["".join(pieces) for pieces in paragraphs]


def _runs_on(above: str, paragraph_length: int, line: str) -> bool:
    """Whether the break between two lines falls inside a sentence."""
    if _INITIAL.fullmatch(above[-3:]) and _SURNAME_IN_ROLL.match(line):
        return True
    if above[-1] in ".!?:;\"')]":
        return line[0].islower() and above[-1] not in ":;"
    return line[0].islower() or paragraph_length > _LONGEST_HEADING


def _joint(above: str, line: str) -> str:
    """Nothing in "5-" + "1/4" or "longer-" + "run", but a space in "short-" + "and long-term"."""
    hyphenated = above.endswith("-") and not above.endswith(" -")
    return "" if hyphenated and not line.startswith(("and ", "or ", "to ")) else " "
