"""The request bodies that benchmarks send."""

from pathlib import Path
from typing import Any

from ratecast_data.rates import monthly_history
from ratecast_loadtest.harness import BenchError

Body = dict[str, Any]

_INVENTED = """\
Information received over the past six weeks suggests that output has kept growing at a moderate \
pace. Household spending has held up, while business investment and the housing sector have been \
soft. Hiring has slowed from its rapid rate of last year, and the unemployment rate has edged up \
but is still low. Inflation has fallen over the past twelve months, and is now only a little above \
the 2 percent objective of the Federal Open Market Committee.

The Committee aims for maximum employment and for inflation of 2 percent over the longer run. It \
now judges that the risks to those two goals are about even. The outlook remains uncertain, at \
home and abroad, and the Committee is watching both sides of its mandate with care.

Given the progress on inflation and the cooler labor market, the Committee decided to lower the \
target range for the federal funds rate by 1/4 percentage point to 4-3/4 to 5 percent. In weighing \
further changes to the target range, the Committee will look closely at new data, at the outlook \
and at the balance of risks. It will go on reducing its holdings of Treasury securities and agency \
mortgage-backed securities at the pace that it set out earlier this year. The Committee remains \
firmly committed to a strong labor market and to stable prices.

In judging the right stance of monetary policy, the Committee will keep under review what new \
information implies for the economy. It stands ready to change course should risks arise that \
could keep it from its goals. Its judgments will draw on a broad range of evidence, including \
measures of labor market conditions, price pressures and expected inflation, and financial and \
international developments.

Voting for the monetary policy action were A. Roe, Chair; B. Roe, Vice Chair; C. Roe; D. Roe; \
E. Roe; F. Roe; G. Roe; H. Roe; and I. Roe. Voting against this action was J. Roe, who preferred \
to leave the target range unchanged at this meeting."""

EXAMPLE: Body = {"statement": _INVENTED, "rate_history": [0.1] * 24 + [3.0] * 12 + [5.1] * 12}


def statements(data: Path | None, count: int = 6) -> dict[str, list[Body]]:
    """Each bank's statements, spread evenly over its last 24. The keys say what they are."""
    if data is None:
        return {"invented FOMC statement": [EXAMPLE]}
    from ratecast_data.corpus import load_corpus

    corpus, groups = load_corpus(data), {}
    for bank, rates in corpus.rates.items():
        recent = [
            document
            for document in corpus.documents
            if (document.bank, document.kind) == (bank, "statement")
            and document.occasion != "other"
        ][-24:]
        if recent:
            chosen = recent[:: -max(1, len(recent) // count)][:count]
            years = f"{chosen[-1].released.year}-{chosen[0].released.year}"
            groups[f"{bank.upper()} statements, {years}"] = [
                {
                    "statement": document.text,
                    "rate_history": monthly_history(rates.effective, document.released).tolist(),
                }
                for document in chosen
            ]
    if not groups:
        raise BenchError(f"{data} holds no statements")
    return groups
