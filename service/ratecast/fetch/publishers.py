"""The sites that the data comes from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Publisher:
    url: str
    pause: float
    """Seconds between requests."""
    retry_404: bool = False


PUBLISHERS = {
    "fed": Publisher("https://www.federalreserve.gov", 2),
    "nyfed": Publisher("https://markets.newyorkfed.org", 2),
    "ecb": Publisher("https://www.ecb.europa.eu", 5),
    # The portal sometimes answers 404 to a valid query.
    "ecb-data": Publisher("https://data-api.ecb.europa.eu", 5, retry_404=True),
}
