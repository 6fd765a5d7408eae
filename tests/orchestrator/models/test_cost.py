import genai_prices
import pytest

from deputy.chat import Usage
from deputy_orchestrator.models.prices import listed_price
from tests.orchestrator.models.provider import CHAT, MESSAGES, ask
from tests.support.streams import delta


@pytest.mark.parametrize("input", [1000, 300_000])
@pytest.mark.parametrize(
    ("vendor", "model"),
    [
        ("openai", "gpt-4o"),
        ("anthropic", "claude-sonnet-4-5"),
        ("google", "gemini-2.5-pro"),
        ("deepseek", "deepseek-v4-flash"),
        ("mistral", "mistral-large-latest"),
        ("groq", "llama-3.3-70b-versatile"),
        ("xai", "grok-4.5"),
        ("openrouter", "anthropic/claude-3.5-sonnet"),
    ],
)
def test_the_quick_sum_agrees_with_the_price_librarys(vendor, model, input):
    theirs = genai_prices.Usage(
        input_tokens=input, output_tokens=50, cache_read_tokens=600, cache_write_tokens=100
    )
    expected = float(genai_prices.calc_price(theirs, model, provider_id=vendor).total_price)
    assert listed_price(model, vendor, "")(Usage(input, 50, 600, cache_written=100)) == pytest.approx(
        expected
    )


async def test_cache_reads_and_writes_have_their_own_prices(provider):
    usage = (await ask(provider.backend(MESSAGES))).usage
    assert usage.cache_written == 10
    assert usage.cost == pytest.approx((30 * 3 + 60 * 0.3 + 10 * 3.75 + 20 * 15) / 1e6)


async def test_a_self_hosted_model_has_only_the_price_it_is_given(provider):
    assert (await ask(provider.backend(CHAT, "gpt-4o"))).usage.cost is None
    assert (await ask(provider.backend(CHAT, price=(1, 10)))).usage.cost == pytest.approx(300 / 1e6)
    assert listed_price("gpt-4o", None, "https://example.test/v1") is None


@pytest.mark.parametrize(("is_byok", "cost"), [(False, 0.25), (True, 1.25)])
async def test_openrouters_own_figure_is_used(provider, is_byok, cost):
    usage = {
        "prompt_tokens": 9,
        "cost": 0.25,
        "is_byok": is_byok,
        "cost_details": {"upstream_inference_cost": 1},
    }
    provider.will([delta("stop", content="Hi") | {"usage": usage}])
    assert (await ask(provider.backend(CHAT, "openai/gpt-4o", "openrouter"))).usage.cost == cost


def test_a_total_has_a_cost_only_if_all_its_tokens_do():
    priced, unpriced = Usage(10, 1, cache_written=2, cost=0.5), Usage(10, 1)
    assert Usage() + priced + Usage() + priced == Usage(20, 2, cache_written=4, cost=1.0)
    assert (priced + unpriced + priced).cost is None
    assert (Usage() + Usage()).cost is None
