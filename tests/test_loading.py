import codecs

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchvet.errors import UsageError
from benchvet.tasks.dockerfile import has_heredocs, named_images, replace_images
from benchvet.tasks.files import digest, unix_script
from benchvet.tasks.loading import find_tasks, load_task
from benchvet.tasks.model import Refusal, Task
from benchvet.tasks.support import caveats

TASK_MD = """\
---
profile: harbor-compatible
image: some/image
agent:
  timeout_sec: 30
  user: 1000
  prompt_prefix: Be brief.
sandbox:
  cpus: 2
oracle:
  env: {DEPTH: 3, LOUD: true}
---
Notes for authors.

## Prompt

Do it.
\\## prompt

## role:reviewer

Review it.
"""


def test_harbor_settings_in_old_and_new_spellings(bench):
    path = bench.task(
        instruction="<!-- a CANARY string -->\n# canary too\n\n# Title\n",
        settings='version = "1.0"\n[agent]\nuser = 1000',
        environment='memory = "1.5G"\nstorage = "512M"\nallow_internet = false',
    )
    task = load_task(path)
    environment = task.config.environment
    assert (environment.memory_mb, environment.storage_mb, environment.network_mode) == (1536, 512, "no-network")
    assert (task.instruction, task.config.agent.user, caveats(task)) == ("# Title\n", "1000", [])


def test_benchflow_shorthands_profile_and_prompt(bench):
    task = load_task(bench.write("t", {"task.md": TASK_MD, "verifier/test.sh": "", "oracle/solve.sh": ""}))
    environment = task.config.environment
    assert (environment.docker_image, environment.cpus, environment.memory_mb) == ("some/image", 2, 2048)
    assert task.instruction == "Be brief.\n\nDo it.\n## prompt"
    assert task.config.solution.env == {"DEPTH": "3", "LOUD": "true"}
    assert (task.tests.target, task.solution.target) == ("/verifier", "/oracle")


def test_windows_line_ends_and_a_byte_order_mark_load_the_same(bench):
    for path in (bench.task("a"), bench.write("b", {"task.md": TASK_MD, "verifier/test.sh": ""})):
        clean = load_task(path)
        for file in filter(lambda file: file.is_file(), path.rglob("*")):
            file.write_bytes(codecs.BOM_UTF8 + file.read_bytes().replace(b"\n", b"\r\n"))
        assert isinstance(clean, Task)
        assert load_task(path) == clean


ALIASES = "a0: &a0 x\n" + "\n".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(12))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"environment": "tpu = {type = 'v4'}"}, "a TPU"),
        ({"environment": 'os = "Windows"'}, "Windows"),
        ({"environment": 'blocked_urls = ["a.test/b"]'}, "blocked URLs"),
        ({"environment": 'memory = "lots"'}, "memory must be a size"),
        ({"environment": 'memory = "1G"\nmemory_mb = 5'}, "disagree"),
        ({"environment": "cpus = -1"}, "environment.cpus"),
        ({"settings": "[[steps]]\nname = 'a'"}, "steps/a/instruction.md is missing"),
        ({"settings": "[user]\nmodel = 'm'"}, "a simulated user"),
        ({"settings": "[verifier\n"}, "not valid TOML"),
        ({"settings": "a = " + "[" * 5000 + "]" * 5000}, "nested too deeply"),
        ({"settings": "a = " + "[" * 101 + "1" + "]" * 101}, "nested too deeply"),
        ({"files": {"task.md": f"---\n{ALIASES}\n---\nDo it."}}, "over 1,000,000 values"),
        ({"files": {"environment/docker-compose.yaml": "a: &a [*a]"}}, "nested too deeply"),
        ({"settings": "#" * (2 << 20)}, "limit of 1 MiB"),
        ({"files": {"environment/docker-compose.yaml": "services: [a]"}}, "not a valid Compose file"),
        ({"files": {"instruction.md": "Do it".encode("utf-16")}}, "instruction.md is not UTF-8"),
    ],
)
def test_a_refusal_names_its_cause(bench, changes, reason):
    assert reason in load_task(bench.task(**changes)).reason


@pytest.mark.parametrize("part", ["instruction.md", "tests/test.sh", "task.toml", "environment/Dockerfile"])
def test_a_part_that_is_missing_or_a_link_to_the_host_is_refused(bench, part):
    path = bench.task(dockerfile="")
    outside = (path / part).rename(bench.folder / "outside")
    assert part in load_task(path).reason
    (path / part).symlink_to(outside)
    assert f"{part} leads out of the task folder" in load_task(path).reason


def test_a_misspelt_setting_is_noted(bench):
    assert caveats(load_task(bench.task(environment="memory_md = 5"))) == [
        "settings with no effect: environment.memory_md"
    ]


def test_finding_tasks_keeps_broken_ones_and_passes_over_other_folders(bench):
    bench.task("good")
    bench.task("group/nested")
    bench.write("broken", {"instruction.md": ""})
    bench.write("data", {"notes.txt": ""})
    assert [path.name for path in find_tasks([bench.tasks, bench.tasks / "good"])] == ["broken", "good", "nested"]
    with pytest.raises(UsageError, match="holds no task"):
        find_tasks([bench.tasks / "data"])


def test_the_digest_follows_content_and_not_place(bench):
    one, other = bench.task("one"), bench.task("other")
    assert digest(one) == digest(other)
    (other / "tests/extra").write_text("")
    assert digest(one) != digest(other)


def test_images_are_found_through_arguments_stages_and_heredocs():
    dockerfile = (
        "ARG TAG=3.12\n# FROM comment\nFROM --platform=linux/amd64 \\\n  python:${TAG} AS build\n"
        "RUN python3 <<'END'\nfrom json import loads\nEND\nRUN echo 'a <<b' --from=no\n"
        "from BUILD\nCOPY --from=tools:1 /a /b\nCOPY --from=0 /a /b\nFROM scratch\n"
    )
    assert named_images(dockerfile) == [("python:3.12", True), ("tools:1", False)]
    replaced = replace_images(dockerfile, lambda name, is_base: "new" if is_base else name)
    assert "amd64   new AS build\nRUN python3 <<'END'\nfrom json import loads\nEND\n" in replaced
    assert has_heredocs(dockerfile)
    assert not has_heredocs('FROM a\nRUN echo "x <<END" $((1<<2))\nFROM b')


@given(st.lists(st.text(st.characters(exclude_characters="\r\n\0\ufeff", codec="utf-8")), min_size=2))
def test_any_script_survives_being_saved_on_windows(lines):
    assert unix_script(codecs.BOM_UTF8 + "\r\n".join(lines).encode()) == "\n".join(lines).encode()


KEYS = st.sampled_from(
    [
        "sandbox",
        "environment",
        "agent",
        "verifier",
        "oracle",
        "solution",
        "profile",
        "image",
        "metadata",
        "env",
        "memory",
        "cpus",
        "user",
        "steps",
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(KEYS, VALUES, max_size=4), st.binary(max_size=40))
def test_any_settings_load_or_are_refused_with_a_reason(bench, front_matter, noise):
    documents = {"task.md": f"---\n{yaml.safe_dump(front_matter)}---\nDo it.", "task.toml": noise}
    for name, content in documents.items():
        task = load_task(bench.write(name[-2:], {name: content, "instruction.md": "", "tests/test.sh": ""}))
        assert task.reason if isinstance(task, Refusal) else task.config.environment.docker_image
