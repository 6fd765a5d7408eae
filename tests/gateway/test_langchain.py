import pydantic
import pytest
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_ollama import ChatOllama, OllamaEmbeddings, OllamaLLM
from langchain_openai import ChatOpenAI, OpenAI, OpenAIEmbeddings

from tests.support.clients import ollama_options
from tests.support.people import call

CHATS = ["chat", "responses", "ollama-chat"]


class Place(pydantic.BaseModel):
    city: str


@tool
def weather(city: str) -> str:
    """Tells it."""
    return f"Sun in {city}"


@pytest.fixture(autouse=True)
def _nothing_leaves_this_machine(monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def connect(operator):
    openai = {"base_url": f"{operator.url}/v1", "api_key": operator.token, "max_retries": 0}
    ollama = {"base_url": operator.url, "client_kwargs": ollama_options(operator)}
    return lambda kind: {
        "chat": lambda: ChatOpenAI(model="assistant", stream_usage=True, **openai),
        "responses": lambda: ChatOpenAI(model="assistant", use_responses_api=True, **openai),
        "completions": lambda: OpenAI(model="assistant", **openai),
        "embeddings": lambda: OpenAIEmbeddings(model="Vectors", check_embedding_ctx_length=False, **openai),
        "ollama-chat": lambda: ChatOllama(model="assistant", validate_model_on_init=True, **ollama),
        "ollama-generate": lambda: OllamaLLM(model="assistant", **ollama),
        "ollama-embed": lambda: OllamaEmbeddings(model="Vectors", **ollama),
    }[kind]()


def run(model, given, stream):
    if not stream:
        return model.invoke(given)
    first, *rest = model.stream(given)
    for part in rest:
        first += part
    return first


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("kind", CHATS)
def test_a_chat_model_calls_tools_and_answers_from_their_results(connect, kind, stream):
    model = connect(kind).bind_tools([weather])
    history = [HumanMessage(call("weather", city="Oslo") + call("weather", city="北京") + "@echo")]
    calling = run(model, history, stream)
    answer = run(model, [*history, calling, *map(weather.invoke, calling.tool_calls)], stream)
    assert (answer.text, answer.usage_metadata["input_tokens"]) == ("Sun in Oslo\nSun in 北京", 100)


@pytest.mark.parametrize("kind", CHATS)
def test_structured_output_sends_its_schema_and_is_parsed(connect, model, kind):
    assert connect(kind).with_structured_output(Place).invoke('@say {"city": "Oslo"}') == Place(city="Oslo")
    assert model.requests()[0]["response_format"]["json_schema"]["schema"]["required"] == ["city"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("kind", ["completions", "ollama-generate"])
def test_a_text_model_completes(connect, kind, stream):
    assert run(connect(kind), "@say One two", stream) == "One two"


@pytest.mark.parametrize("kind", ["embeddings", "ollama-embed"])
def test_documents_and_queries_are_embedded(connect, backend, kind):
    embedder = connect(kind)
    assert embedder.embed_documents(["a", "bcd"]) == [[1, 0.5], [3, 0.5]]
    assert embedder.embed_query("ab") == [2, 0.5]
