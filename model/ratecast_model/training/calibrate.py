"""Fitting the calibration. The network is judged only on labels that it never saw."""

from random import Random

import numpy as np
import torch
from scipy.optimize import minimize_scalar

from ratecast_data.decision import read_decision
from ratecast_data.labels import Example
from ratecast_data.names import KNOWN_ACTIONS, MAX_TOKENS
from ratecast_data.tokens import TAGS, Encoded, Tokenizer
from ratecast_model.batching import predict
from ratecast_model.calibration import Calibration, Doubles, Opinion, softmax
from ratecast_model.hyena import Hyena
from ratecast_model.recipe import Recipe
from ratecast_model.training.augment import Inventor
from ratecast_model.training.material import Material
from ratecast_model.training.outcomes import (
    NEXT_MEETING,
    NEXT_MEETING_WITH_YIELD,
    WEEK,
    add_network,
    fit_layer,
)

_INVENTED_PER_DOCUMENT = 2
_JUDGED_STANCES = 3000


def calibrate(
    network: Hyena, tokenizer: Tokenizer, fitted: Material, held_out: Material, recipe: Recipe
) -> tuple[Calibration, dict[str, float]]:
    """The calibration, and the network's scores on the held-out material."""

    def encode(text: str, example: Example) -> Encoded:
        tokens = tokenizer.tokenize(text)[: MAX_TOKENS - TAGS]
        document = example.document
        return tokenizer.assemble(tokens, document.bank, document.kind, example.history)

    # The network's week logits matter where the reader gives up, so that is where they are scaled.
    inventor, random = Inventor(held_out), Random(recipe.seed)
    drawn = [
        inventor.invent(random) for _ in range(_INVENTED_PER_DOCUMENT * len(held_out.documents))
    ]
    invented = [statement for statement in drawn if statement.action is not None]
    week = _logits(network, "week", [encode(s.text, s.host) for s in invented])
    actions = np.array([statement.action for statement in invented])
    unread = np.array(
        [read_decision(s.text, s.host.document.bank).action == "unknown" for s in invented]
    )

    host = held_out.examples[-1]
    judged = random.sample(held_out.stances, min(len(held_out.stances), _JUDGED_STANCES))
    stance = _logits(network, "stance", [encode(sentence.text, host) for sentence in judged])
    stances = np.array([sentence.shares for sentence in judged])
    stance_temperature = _temperature(stance, stances)

    # The layers use no output of the network, so they can learn from every year.
    examples, window_days = fitted.examples + held_out.examples, recipe.labels.window_days
    ahead = fit_layer(examples, NEXT_MEETING, window_days)
    priced = [example for example in examples if example.fittable_yield is not None]
    with_yield = fit_layer(priced, NEXT_MEETING_WITH_YIELD, window_days) if priced else ahead

    # The network learns guidance from its wording and never from what followed: any year will do.
    meetings = [e for e in examples if e.decision_bp is not None and e.next_meeting]
    heard = [
        (e, _opinion(network, encode(e.document.text, e), stance_temperature)) for e in meetings
    ]
    heard_with_yield = [pair for pair in heard if pair[0].fittable_yield is not None]

    counts = np.bincount([1 + e.move for e in examples if e.is_decision], minlength=3) + 1
    calibration = Calibration(
        week_temperature=_temperature(week[unread], np.eye(3)[actions[unread]]),
        stance_temperature=stance_temperature,
        window_days=window_days,
        base_rates=dict(zip(KNOWN_ACTIONS, (counts / counts.sum()).tolist(), strict=True)),
        week=fit_layer(examples, WEEK, window_days),
        next_meeting=add_network(ahead, heard, window_days),
        next_meeting_with_yield=add_network(with_yield, heard_with_yield, window_days),
    )
    real = [example for example in held_out.examples if example.is_decision]
    called = _logits(network, "week", [encode(e.document.text, e) for e in real]).argmax(1)
    scores = {
        "real_decision_accuracy": (called == [1 + example.move for example in real]).mean(),
        "invented_decision_accuracy": (week.argmax(1) == actions).mean(),
        "stance_accuracy": (stance.argmax(1) == stances.argmax(1)).mean(),
    }
    return calibration, {name: round(float(score), 4) for name, score in scores.items()}


@torch.inference_mode()
def _logits(network: Hyena, head: str, documents: list[Encoded]) -> Doubles:
    rows = [getattr(predict(network, [document]), head)[0].tolist() for document in documents]
    return np.array(rows).reshape(-1, 3)


@torch.inference_mode()
def _opinion(network: Hyena, document: Encoded, stance_temperature: float) -> Opinion:
    logits = predict(network, [document])
    heads = logits.week, logits.next_meeting, logits.stance / stance_temperature
    return Opinion(*torch.cat(heads).softmax(1).tolist())


def _temperature(logits: Doubles, shares: Doubles) -> float:
    def loss(log_temperature: float) -> float:
        chances = softmax(logits / np.exp(log_temperature))
        return float(-(shares * np.log(chances + 1e-12)).sum() + log_temperature**2)

    return float(np.exp(minimize_scalar(loss, bounds=(-1, 3), method="bounded").x))
