"""Call a model from benchvet itself. It goes through the relay, for the same limits, retries and counts."""

import json
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

import openai

from benchvet.models.relay import Relay
from benchvet.models.settings import ModelError, ModelSettings


@dataclass(frozen=True)
class Client:
    relay: Relay
    _client: openai.AsyncOpenAI

    async def answer(self, messages: Sequence[Any], tools: Sequence[Any] = ()) -> Any:
        """The model's next message."""
        try:
            reply = await self._client.chat.completions.create(model="", messages=messages, tools=tools or openai.omit)
        except openai.OpenAIError as error:
            raise self.relay.failure or ModelError("provider", str(error)[:300]) from None
        if not reply.choices:
            raise ModelError("provider", "its reply holds no message")
        return reply.choices[0].message


@asynccontextmanager
async def connect(model: ModelSettings) -> AsyncIterator[Client]:
    relay = Relay(model)
    async with relay.serving() as port:
        direct = openai.DefaultAsyncHttpxClient(trust_env=False)
        address = f"http://127.0.0.1:{port}/v1"
        settings: dict[str, Any] = {"api_key": relay.token, "max_retries": 0, "timeout": None, "http_client": direct}
        async with openai.AsyncOpenAI(base_url=address, **settings) as client:
            yield Client(relay, client)


async def ask(model: ModelSettings, instructions: str, material: object) -> str:
    """`material` goes as JSON in a message of its own, so that nothing in it can pass for our words."""
    content = material if isinstance(material, str) else json.dumps(material, ensure_ascii=False, indent=1)
    async with connect(model) as client:
        message = await client.answer(
            [{"role": "system", "content": instructions}, {"role": "user", "content": content}]
        )
    return str(message.content or "")


async def ask_for_json(model: ModelSettings, instructions: str, material: object) -> dict[str, Any]:
    text = await ask(model, instructions, material)
    # Models wrap it in prose, fences or their thinking.
    with suppress(ValueError, RecursionError):
        if found := re.search(r"(?s)\{.*\}", text.rpartition("</think>")[2]):
            return dict(json.loads(found[0]))
    raise ModelError("provider", f"its answer is not the JSON object that was asked for: {text[:200]!r}")
