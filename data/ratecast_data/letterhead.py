"""The lines that a bank's page or PDF prints above a statement."""

import re

_DATE = r"(?:[a-z]+day, )?(?:[a-z]{3,9}\.? \d\d?,|\d\d? [a-z]{3,9}) \d{4}"
_PHRASE = (
    rf"(?:(?:release date: )?{_DATE}"
    r"|for (?:immediate release|release at \d\d?(?::\d\d)? [ap]\.m\.,?(?: e[ds]t)?,?)"
    r"|(?:federal reserve )?press release|(?:federal reserve issues )?fomc statement"
    r"|monetary policy decisions|share)"
)
_LETTERHEAD = re.compile(rf"(?:{_PHRASE}(?: {_PHRASE}){{0,4}}\n){{1,8}}", re.IGNORECASE)


def without_letterhead(text: str) -> str:
    """Clean text from its first paragraph on, as the network met statements in training."""
    found = _LETTERHEAD.match(text)
    return text[found.end() :] if found else text
