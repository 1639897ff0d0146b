import re
from random import Random
from typing import get_args

import pytest

from ratecast_model.training.phrasing import Phrasing, Stock


@pytest.mark.parametrize("held_out", [False, True])
def test_every_template_fills_to_plain_text(held_out):
    phrasing, random = Phrasing(held_out=held_out), Random(0)
    for templates in phrasing.templates.values():
        for template in templates:
            for bank, up in (("fomc", True), ("ecb", False)):
                assert not re.search(r"[][{}<>|]", phrasing.fill(template, bank, up, random))


def test_calibration_has_wordings_of_its_own():
    fitted, held_out = (Phrasing(held_out=flag).templates for flag in (False, True))
    for stock in get_args(Stock):
        assert held_out[stock]
        assert set(held_out[stock]).isdisjoint(fitted[stock])


@pytest.mark.parametrize("up", [True, False])
def test_words_and_figures_agree_on_the_direction(up):
    text = Phrasing(held_out=False).fill("<dearer/cheaper> {old} {level}", "ecb", up, Random(1))
    old, new = map(float, re.findall(r"\d+\.\d+", text))
    assert (new > old) == up == text.startswith("Dearer")
