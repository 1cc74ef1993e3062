"""The programs that put a model to work. Each speaks the Agent Client Protocol."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from benchvet.models.settings import ANTHROPIC, GOOGLE, OPENAI, PROVIDERS, ModelSettings, Provider
from benchvet.sandbox.bundles import NODE, Bundle
from benchvet.sandbox.protocol import Architecture

_NODE = "{home}/bin/node {home}/node_modules"
# It would be downloaded in every trial, and the file tools fail without it.
_RIPGREP = "ripgrep"
_MCP_LIBRARY = "@modelcontextprotocol/sdk@1.32.3"


@dataclass(frozen=True)
class Link:
    """How the program reaches its model."""

    model: ModelSettings
    url: str
    token: str
    has_web: bool


@dataclass(frozen=True)
class Harness:
    name: str
    command: str
    variables: Callable[[Link], dict[str, str]]
    skill_folder: str
    """Like the other paths here, under the agent's home."""
    providers: tuple[Provider, ...] = (OPENAI,)
    """Those whose API it speaks, the usual one first."""
    package: Mapping[Architecture, str] = field(default_factory=dict)
    version: str = ""
    conda: tuple[str, ...] = (NODE,)
    files: Mapping[str, str] = field(default_factory=dict)
    files_without_web: Mapping[str, str] = field(default_factory=dict)
    """These replace some of them in a task with no open network."""
    bridges_sse: bool = False
    """Whether its bundle holds what it takes to reach an MCP server over SSE, which it can't do itself."""
    state: tuple[str, ...] = ()
    """Globs for what the program writes for itself, which is no part of the agent's work."""
    transcripts: str | None = None

    @property
    def home(self) -> str:
        return f"/benchvet/{self.name}"

    @property
    def launch(self) -> str:
        return f"exec {self.command.format(home=self.home)}" if self.package else self.command

    def bundles(self, architecture: Architecture) -> list[Bundle]:
        package = self.package.get(architecture)
        npm = (f"{package}@{self.version}", *([_MCP_LIBRARY] if self.bridges_sse else []))
        return [Bundle(self.name, architecture, self.conda, npm)] if package else []


def _everywhere(package: str) -> dict[Architecture, str]:
    return {"x64": package, "arm64": package}


def _opencode(link: Link) -> dict[str, str]:
    # A context of 0 leaves compaction to the endpoint's own refusal, since we don't know the model's window.
    model = {"limit": {"context": 0, "output": link.model.max_output_tokens}}
    # The relay takes images out again for an endpoint that refuses them.
    model_inputs = {"modalities": {"input": ["text", "image"], "output": ["text"]}}
    # OpenAI's newer models combine tools with reasoning only in its responses API. Other endpoints often lack that.
    is_compatible = link.model.api == "openai" and not link.model.is_at_openai
    provider = {
        "npm": "@ai-sdk/openai-compatible" if is_compatible else f"@ai-sdk/{link.model.api}",
        "options": {"baseURL": f"{link.url}/v1", "apiKey": link.token, "timeout": False},
        "models": {link.model.name: model | model_inputs},
    }
    settings = {
        "model": f"relay/{link.model.name}",
        "provider": {"relay": provider},
        "enabled_providers": ["relay"],
        "permission": "allow" if link.has_web else {"*": "allow", "websearch": "deny"},
        "snapshot": False,
        "share": "disabled",
        "agent": {"title": {"disable": True}},
    }
    switched_off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    return {
        "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
        "OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX": str(link.model.max_output_tokens),
        **{f"OPENCODE_DISABLE_{name}": "1" for name in switched_off},
    }


def _claude(link: Link) -> dict[str, str]:
    return {
        "ANTHROPIC_BASE_URL": link.url,
        "ANTHROPIC_AUTH_TOKEN": link.token,
        "ANTHROPIC_MODEL": link.model.name,
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(link.model.max_output_tokens),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "IS_SANDBOX": "1",
    }


def _codex(link: Link) -> dict[str, str]:
    provider = {"name": "relay", "base_url": f"{link.url}/v1", "env_key": "CODEX_API_KEY", "wire_api": "responses"}
    settings = {"model": link.model.name, "model_provider": "relay", "model_providers": {"relay": provider}}
    settings |= {} if link.has_web else {"web_search": "disabled"}
    return {
        "CODEX_CONFIG": json.dumps(settings),
        "CODEX_API_KEY": link.token,
        "MODEL_PROVIDER": "relay",
        "DEFAULT_AUTH_REQUEST": json.dumps({"methodId": "api-key"}),
        "INITIAL_AGENT_MODE": "agent-full-access",
    }


def _gemini(link: Link) -> dict[str, str]:
    return {
        "GOOGLE_GEMINI_BASE_URL": link.url,
        "GEMINI_API_KEY": link.token,
        "GEMINI_MODEL": link.model.name,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",
    }


def _any_program(link: Link) -> dict[str, str]:
    variables = {"BENCHVET_MODEL": link.model.name}
    for provider in PROVIDERS:
        variables[provider.base_variable] = f"{link.url}/v1" if provider is OPENAI else link.url
        variables[provider.key_variable] = link.token
    return variables


def own_command(command: str) -> Harness:
    return Harness(f"acp:{command}", command, _any_program, ".agents/skills", PROVIDERS)


_GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False},
}

_CLAUDE_PERMISSIONS = {"defaultMode": "bypassPermissions"}

HARNESSES = {
    "opencode": Harness(
        "opencode",
        "{home}/node_modules/opencode-linux-*/bin/opencode acp",
        _opencode,
        ".config/opencode/skills",
        PROVIDERS,
        # The binaries of opencode-ai. The baseline build also runs without AVX2, as under emulation.
        package={"x64": "opencode-linux-x64-baseline", "arm64": "opencode-linux-arm64"},
        version="1.18.30",
        conda=(_RIPGREP,),
        # With these it takes its plugin library to be installed, and does not download it.
        files={
            ".config/opencode/node_modules/.keep": "",
            ".config/opencode/package-lock.json": '{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}',
        },
        state=(
            ".config/opencode",
            ".cache/opencode",
            ".local/share/opencode",
            ".local/state/opencode",
            "/tmp/opencode",
            "/tmp/.*-0000000?.so",
        ),
    ),
    "claude": Harness(
        "claude",
        f"{_NODE}/@agentclientprotocol/claude-agent-acp/dist/index.js",
        _claude,
        ".claude/skills",
        (ANTHROPIC,),
        _everywhere("@agentclientprotocol/claude-agent-acp"),
        "0.117.1",
        files={".claude/settings.json": json.dumps({"permissions": _CLAUDE_PERMISSIONS})},
        files_without_web={
            ".claude/settings.json": json.dumps({"permissions": _CLAUDE_PERMISSIONS | {"deny": ["WebSearch"]}})
        },
        state=(".claude", ".claude.json*", ".cache/claude-cli-nodejs", "/tmp/claude-*", "/tmp/cc-socks"),
        transcripts=".claude/projects",
    ),
    "codex": Harness(
        "codex",
        f"{_NODE}/@agentclientprotocol/codex-acp/dist/index.js",
        _codex,
        ".agents/skills",
        package=_everywhere("@agentclientprotocol/codex-acp"),
        version="2.14.1",
        files={".codex/config.toml": "[analytics]\nenabled = false\n[features]\nplugins = false\n"},
        bridges_sse=True,
        state=(".codex",),
        transcripts=".codex/sessions",
    ),
    "gemini": Harness(
        "gemini",
        f"{_NODE}/@google/gemini-cli/bundle/gemini.js --acp --yolo",
        _gemini,
        ".gemini/skills",
        (GOOGLE,),
        _everywhere("@google/gemini-cli"),
        "0.72.0",
        files={".gemini/settings.json": json.dumps(_GEMINI_SETTINGS)},
        files_without_web={
            ".gemini/settings.json": json.dumps(
                _GEMINI_SETTINGS | {"tools": {"exclude": ["google_web_search", "web_fetch"]}}
            )
        },
        state=(".gemini",),
    ),
}
