"""A statement as it was saved: text, a web page or a PDF."""

import re
from pathlib import Path
from threading import Lock

from ratecast_data.errors import InputError
from ratecast_data.user_files import check_size, decode, read_file

MOST_BYTES = 16 << 20
_MOST_PAGES = 150  # the token limit is reached at about 80
_MOST_CHARACTERS = 2_000_000
_FEWEST_WORDS = 8  # a scan may carry a stamp or a page number as text

_PDF = re.compile(rb"\s*%PDF-")
# Rich text, a saved email and a "single file" web page only look like text.
_ENCODED = re.compile(r"\A\{\\rtf|^Content-Transfer-Encoding: (?:quoted-printable|base64)", re.M)
_HEAD = 20_000  # characters
_PDFIUM = Lock()  # the library is not thread-safe, even between documents
# "(more)", "-2-", "2" or "Page 2 of 9", alone at the top or the foot of a page.
_PAGE_MARK = re.compile(r"\(more\)|-? ?[1-9]\d{0,2} ?-?|Page \d+(?: of \d+)?")
# The Board closes a release with "-0-". What follows is an attachment: the implementation note.
_END_OF_RELEASE = re.compile(r"^- ?0 ?-$", re.MULTILINE)


def read_statement(path: Path) -> str:
    return statement_text(read_file(path, "statement", MOST_BYTES))


def statement_text(content: bytes) -> str:
    """What a nowcast takes as its `statement`. Raises InputError."""
    check_size(content, "statement", MOST_BYTES)
    if _PDF.match(content):
        return _pdf_text(content)
    text = decode(content)
    if text is None or _ENCODED.search(text, 0, _HEAD):
        raise InputError("statement", "the file is not text, HTML or PDF; save it as one of these")
    return text


def _pdf_text(content: bytes) -> str:
    text = "\n".join(line for page in _pdf_pages(content) for line in _body_lines(page))
    if len(text.split(maxsplit=_FEWEST_WORDS)) < _FEWEST_WORDS:
        raise InputError("statement", "the PDF holds no text; if it is a scan, it needs OCR first")
    return _END_OF_RELEASE.split(text, maxsplit=1)[0]


def _pdf_pages(content: bytes) -> list[str]:
    import pypdfium2

    too_long = InputError("statement", "the PDF is too long; give the pages of one document")
    pages, characters = [], 0
    try:
        with _PDFIUM, pypdfium2.PdfDocument(content) as document:
            if len(document) > _MOST_PAGES:
                raise too_long
            for page in document:
                text = page.get_textpage()
                characters += text.count_chars()
                if characters > _MOST_CHARACTERS:
                    raise too_long
                # PDFium marks a hyphen that ends a line.
                pages.append(text.get_text_bounded().replace("\x02", "-"))
                page.close()  # now, since the garbage collector would do it outside the lock
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (
            pypdfium2.raw.FPDF_ERR_PASSWORD,
            pypdfium2.raw.FPDF_ERR_SECURITY,
        )
        cause = "is encrypted; save it without a password" if locked else "is damaged or cut short"
        raise InputError("statement", f"the PDF {cause}") from None
    return pages


def _body_lines(page: str) -> list[str]:
    lines = [line.strip() for line in page.splitlines()]
    margins = {0, 1, len(lines) - 2, len(lines) - 1}
    return [
        line for at, line in enumerate(lines) if not (at in margins and _PAGE_MARK.fullmatch(line))
    ]
