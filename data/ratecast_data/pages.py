"""The text of a bank's web page, without its navigation."""

import re

from selectolax.lexbor import LexborHTMLParser

from ratecast_data.errors import InputError

# Where the text is, most specific first: the Board's pages since 2017, its pages of 2006-2016,
# the ECB's, then any page.
_CONTAINERS = ("#article", "#leftText", "main", "article", "body")

_FURNITURE = (
    "script, style, noscript, template, svg, nav, footer, aside, button, select, iframe",
    # The Board's share menu, footnote marks, hidden labels and lists of attachments.
    ".share, .sr-only, .hidden, .panel-attachments, .panel-related, a[href^='#fn']",
    # The ECB's contact box, footnote marks and teasers of other releases.
    ".address-box, .related-topics, .see-also-boxes, .related-publications, .ecb-footnote-number",
)

# With lines that are only links, these close the Board's pages of every era.
_SIGN_OFF = re.compile(r"Last [Uu]pdate|For media inquiries")
_LONGEST_FOOTER = 120

# Parsing nested tags takes quadratic time. The banks' longest pages have a few thousand.
MOST_TAGS = 20_000

_BLOCKS = "p, div, li, tr, dt, dd, blockquote, pre, section, hr, h1, h2, h3, h4, h5, h6, table"
_BREAK = "\0"  # a line end that is meant: the parser leaves this character in no text


def page_text(html: str) -> str:
    """The page's own text, with a blank line between paragraphs."""
    if html.count("<") > MOST_TAGS:
        raise InputError("statement", f"is a page of over {MOST_TAGS:,} tags; send its text")
    page = LexborHTMLParser(html)
    body = next(filter(None, map(page.css_first, _CONTAINERS)), None)
    if body is None:
        return ""
    for node in reversed(body.css(", ".join(_FURNITURE))):  # children before their parents
        node.decompose()
    for selector, gap in ((_BLOCKS, 2 * _BREAK), ("br", _BREAK), ("td, th", " ")):
        for node in body.css(selector):
            node.insert_before(gap)
            node.insert_after(gap if node.tag != "br" else "")
    # Line ends in the source mean nothing, except in preformatted text.
    spaced = str.strip if page.tags("pre") else _single_spaced
    links = {spaced(link.text()) for link in body.css("a[href]")}
    return _without_footer(spaced(body.text()).replace(_BREAK, "\n"), links)


def _single_spaced(text: str) -> str:
    return " ".join(text.split())


def _without_footer(text: str, links: set[str]) -> str:
    lines = text.split("\n")
    while lines and _is_footer(lines[-1].strip(), links):
        lines.pop()
    return "\n".join(lines) or text


def _is_footer(line: str, links: set[str]) -> bool:
    if len(line) > _LONGEST_FOOTER:
        return False
    return not line or bool(_SIGN_OFF.match(line)) or links >= set(map(str.strip, line.split("|")))
