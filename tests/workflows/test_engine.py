from tests.support.definitions import endpoint, shared


def test_outputs_flow_from_node_to_node(operator, define, model):
    nodes = [
        {"type": "StaticResponse", "content": "@say hello"},
        {"endpointName": "Main", "prompt": "{agent1Output}"},
    ]
    define(endpoint(model.url) | shared(flow=nodes))
    reply = operator.sdk.chat.completions.create(model="flow", messages=[{"role": "user", "content": "hi"}])
    assert (reply.model, reply.choices[0].message.content) == ("default:flow", "hello")
    assert [node["output"] for node in operator.api("GET", f"runs/{reply.id}")["nodes"]] == [
        "@say hello",
        "hello",
    ]
