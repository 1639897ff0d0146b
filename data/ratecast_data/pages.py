"""The text of a bank's web page, without its navigation."""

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

# Parsing nested tags takes quadratic time. The banks' longest pages have a few thousand.
_MOST_TAGS = 20_000

_BLOCKS = "p, div, li, tr, dt, dd, blockquote, pre, section, hr, h1, h2, h3, h4, h5, h6, table"


def page_text(html: str) -> str:
    """The page's own text, with a blank line between paragraphs."""
    if html.count("<") > _MOST_TAGS:
        raise InputError("statement", f"is a page of over {_MOST_TAGS:,} tags; send its text")
    # Line ends in the source mean nothing, except in preformatted text.
    page = LexborHTMLParser(html if "<pre" in html.lower() else " ".join(html.split()))
    body = next(filter(None, map(page.css_first, _CONTAINERS)), None)
    if body is None:
        return ""
    for node in reversed(body.css(", ".join(_FURNITURE))):  # children before their parents
        node.decompose()
    for selector, gap in ((_BLOCKS, "\n\n"), ("br", "\n"), ("td, th", " ")):
        for node in body.css(selector):
            node.insert_before(gap)
            node.insert_after(gap if node.tag != "br" else "")
    return body.text()
