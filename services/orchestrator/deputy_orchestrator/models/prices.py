"""What tokens cost, from the list bundled with genai-prices. Nothing is fetched."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import TYPE_CHECKING

from deputy.chat import Usage
from deputy_orchestrator.models.base import Price

if TYPE_CHECKING:
    from genai_prices.types import TieredPrices

_MILLION = 1_000_000


def flat_price(input: float, output: float) -> Price:
    return lambda usage: (usage.input * input + usage.output * output) / _MILLION


def listed_price(model: str, vendor: str | None, url: str) -> Price | None:
    """By `vendor` if there is one: the same model costs something else on another server."""
    from genai_prices.data_snapshot import get_snapshot  # 11 MB that a local model has no use for

    try:
        _, listing = get_snapshot().find_provider_model(model, None, vendor, url)
    except LookupError:
        return None

    def price(usage: Usage) -> float:
        """Not the library's own sum, which validates the whole listing on every call."""
        rates = listing.get_prices(datetime.now(UTC))  # some change with the hour
        fresh = usage.input - usage.cached - usage.cache_written
        charges = (
            (fresh, rates.input_mtok),
            (usage.cached, rates.input_mtok if rates.cache_read_mtok is None else rates.cache_read_mtok),
            (usage.cache_written, rates.cache_write_mtok or rates.input_mtok),
            (usage.output, rates.output_mtok),
        )
        return float(sum(tokens * _rate(rate, usage.input) for tokens, rate in charges if rate) / _MILLION)

    return price


def _rate(rate: "Decimal | TieredPrices", input: int) -> Decimal:
    if isinstance(rate, Decimal):
        return rate
    return next((tier.price for tier in reversed(rate.tiers) if input > tier.start), rate.base)
