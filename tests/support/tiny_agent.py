"""The least that speaks ACP and drives a model. It runs in a sandbox, and starts far sooner than a real agent."""

import json
import os
import subprocess
import sys
import urllib.request


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, /, **fields):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}})


def ask(messages):
    headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    body = json.dumps({"messages": messages}).encode()
    request = urllib.request.Request(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body, headers)
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]


def work(prompt):
    messages = [{"role": "user", "content": prompt}]
    while calls := (reply := ask(messages)).get("tool_calls"):
        arguments, call_id = json.loads(calls[0]["function"]["arguments"]), calls[0]["id"]
        update("tool_call", toolCallId=call_id, title="bash", kind="execute", rawInput=arguments)
        done = subprocess.run(["bash", "-c", arguments["command"]], capture_output=True, text=True, input="")
        output = done.stdout + done.stderr
        content = [{"type": "content", "content": {"type": "text", "text": output}}]
        update("tool_call_update", toolCallId=call_id, status="completed", content=content)
        messages += [reply, {"role": "tool", "content": output}]
    update("agent_message_chunk", content={"type": "text", "text": reply["content"]})


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if message["method"] == "session/prompt":
            work(message["params"]["prompt"][0]["text"])
        send(id=message["id"], result={"protocolVersion": 1, "sessionId": "s", "stopReason": "end_turn"})
