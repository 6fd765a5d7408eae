"""The peer for the `agent` workload: a LangGraph agent with MongoDB checkpoints, behind a chat route.

It is given every advantage: one tool, no authentication, no audit, and a standalone MongoDB.
"""

import json
import os
import uuid

from fastapi import FastAPI, Request
from fastapi.responses import StreamingResponse
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.mongodb import MongoDBSaver
from pymongo import AsyncMongoClient, MongoClient

MONGO_URL = os.environ["PEER_MONGO_URL"]
roles = AsyncMongoClient(MONGO_URL).peer.roles


async def list_roles(appID: str) -> str:
    """List the roles of an application."""
    found = await roles.find({"appID": appID}, {"_id": False}).to_list(10)
    return json.dumps({"roles": found, "total": len(found)})


model = ChatOpenAI(model="scripted", base_url=os.environ["PEER_MODEL_URL"], api_key="none", stream_usage=True)
agent = create_agent(model, [list_roles], checkpointer=MongoDBSaver(MongoClient(MONGO_URL)))
app = FastAPI()


@app.post("/v1/chat/completions")
async def complete(request: Request):
    state = {"messages": (await request.json())["messages"]}
    config = {"configurable": {"thread_id": uuid.uuid4().hex}}

    async def frames():
        async for chunk, _ in agent.astream(state, config, stream_mode="messages"):
            if chunk.type == "AIMessageChunk" and chunk.content:
                choice = {"index": 0, "delta": {"content": chunk.content}}
                yield f"data: {json.dumps({'choices': [choice]})}\n\n"
        yield "data: [DONE]\n\n"

    return StreamingResponse(frames(), media_type="text/event-stream")
