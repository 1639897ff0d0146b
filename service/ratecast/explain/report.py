"""An explanation for people to read."""

import shutil
import textwrap
from collections.abc import Iterator

from ratecast.predict.summary import summary
from ratecast.results import Explanation, Redline

_PHRASES = 5
_WIDEST = 100
_PREFERENCES = {
    "higher": "for a higher rate",
    "lower": "for a lower rate",
    "other": "on other grounds",
}
_MARKS = {"same": "{}", "added": "{{+{}+}}", "removed": "[-{}-]"}  # as `git diff --word-diff`


def report(explanation: Explanation) -> str:
    lines = [summary(explanation.nowcast)]
    for dissent in explanation.dissents:
        lines.append(f"{'dissent':14}{dissent.name}, {_PREFERENCES[dissent.preferred]}")
    if explanation.sentences:
        lines += _reasons(explanation)
    if explanation.redline:
        lines += _redline(explanation.redline)
    return "\n".join(lines)


def _reasons(explanation: Explanation) -> Iterator[str]:
    network = explanation.nowcast.network_probabilities
    label = max(network, key=network.__getitem__)
    yield ""
    yield _wrap(
        f"The network alone gives {label} {network[label]:.2f} for the week; a push is in logits"
        " towards that. Where a decision could be read, the week above follows it instead."
    )
    yield "\nstance           push  sentence"
    for sentence in explanation.sentences:
        tone = sentence.stance
        stance = f"{tone.label:8}{tone.score:+z.2f}" if tone else "not read"
        yield _wrap(sentence.text, f"{stance:16}{sentence.contribution[label]:+z.2f}  ")

    yield "\n push  phrase"
    phrases = [phrase for sentence in explanation.sentences for phrase in sentence.phrases]
    for phrase in sorted(phrases, key=lambda phrase: -abs(phrase.contribution[label]))[:_PHRASES]:
        yield _wrap(phrase.text, f"{phrase.contribution[label]:+z.2f}  ")


def _redline(redline: Redline) -> Iterator[str]:
    change = "" if redline.stance_change is None else f", stance {redline.stance_change:+z.2f}"
    yield f"\nAgainst the previous statement: similarity {redline.similarity:.2f}{change}"
    marked = ""
    for segment in redline.segments:
        words = segment.text.rstrip()
        gap = segment.text[len(words) :]
        if segment.change == "removed":
            words, gap = words.replace("\n", " "), " "
            marked += " " if marked[-1:].strip() else ""  # after the text's last word
        marked += _MARKS[segment.change].format(words) + gap
    for paragraph in marked.split("\n"):
        yield "\n" + _wrap(paragraph)


def _wrap(text: str, label: str = "") -> str:
    width = min(shutil.get_terminal_size().columns, _WIDEST)
    indent = " " * len(label)
    return textwrap.fill(
        text, width, initial_indent=label, subsequent_indent=indent, break_on_hyphens=False
    )
