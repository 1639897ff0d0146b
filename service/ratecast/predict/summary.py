"""A nowcast for people to read."""

from ratecast.results import Forecast, Nowcast, Tone
from ratecast_data.decision import Decision


def summary(nowcast: Nowcast) -> str:
    rows = [("text", f"{nowcast.bank.upper()} {nowcast.kind}, {nowcast.tokens:,} tokens")]
    if nowcast.history_through:
        rows.append(("rates", f"through {nowcast.history_through}"))
    if decision := nowcast.decision:
        rows.append(("decision", _decision(decision)))
        if votes := _votes(decision):
            rows.append(("votes", votes))
    forecasts: tuple[Nowcast | Forecast | Tone, ...] = nowcast, nowcast.next_meeting, nowcast.stance
    for name, forecast in zip(("week", "next meeting", "stance"), forecasts, strict=True):
        shares = ", ".join(f"{label} {p:.2f}" for label, p in forecast.probabilities.items())
        rows.append((name, f"{forecast.label:8} ({shares})"))
    sample = "; this text is in sample" if nowcast.in_sample else ""
    model = nowcast.model
    rows.append(("model", f"{model.id}, trained through {model.trained_through}{sample}"))
    rows += [("warning", notice.message) for notice in nowcast.warnings]
    return "\n".join(f"{name:14}{value}" for name, value in rows)


def _decision(decision: Decision) -> str:
    size = f" by {abs(decision.change_bp)} bp" if decision.change_bp else ""
    bounds = sorted({bp for bp in (decision.lower_bp, decision.upper_bp) if bp is not None})
    level = " to ".join(f"{bp / 100:.2f}" for bp in bounds)
    return decision.action + size + (level and f", at {level}%")


def _votes(decision: Decision) -> str:
    sides = {"for": decision.votes_for, "against": decision.votes_against}
    return ", ".join(f"{count} {side}" for side, count in sides.items() if count is not None)
