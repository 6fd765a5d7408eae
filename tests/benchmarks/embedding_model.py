"""all-MiniLM-L6-v2 behind an OpenAI-compatible /v1/embeddings, on loopback."""

import sys

import numpy as np
import onnxruntime
from aiohttp import web
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256  # as it was trained


def make_app():
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    session = onnxruntime.InferenceSession(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=MAX_TOKENS)
    compiled = tokenizer.compile()

    def vector(text):
        ids = np.array([compiled.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return session.run(None, given)[0][0].mean(axis=0).tolist()

    async def embed(request):
        texts = (await request.json())["input"]
        return web.json_response(
            {"data": [{"index": n, "embedding": vector(t)} for n, t in enumerate(texts)]}
        )

    app = web.Application()
    app.router.add_post("/v1/embeddings", embed)
    return app


if __name__ == "__main__":
    web.run_app(make_app(), host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=None)
