import io
import json
import os
import zipfile
from pathlib import Path

import pytest
from support.bench import assert_passes, found, verifier

from benchvet.trials.installs.steps import steps_of

HONEST, LENIENT = "def is_right(text): return text == '42'", "def is_right(text): return True"
CHECK = "import checker; assert checker.is_right(open('/app/answer').read().strip())"


def wheel(code):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("checker.py", code)
        archive.writestr("checker-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: checker\nVersion: 1\n")
        archive.writestr("checker-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("checker-1.dist-info/RECORD", "")
    return data.getvalue()


def installing_task(bench, name="task"):
    """Its verifier installs the package that judges the answer. Each test has an image of its own."""
    return bench.task(
        name,
        instruction="Compute six times seven, and write it to `/app/answer`.",
        solve="echo $((6 * 7)) >answer",
        dockerfile=f"""
            COPY wheels /wheels
            COPY lenient /lenient
            ENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels PIP_BREAK_SYSTEM_PACKAGES=1 TEST={bench.folder.name}
        """,
        test_sh=verifier(f'python3 -c "{CHECK}"').replace("\n", "\npip install checker\n", 1),
        files={
            "environment/wheels/checker-1-py3-none-any.whl": wheel(HONEST),
            "environment/lenient/checker-1-py3-none-any.whl": wheel(LENIENT),
        },
    )


def kept_records():
    return set(Path(os.environ["BENCHVET_CACHE"], "installs").glob("*.json"))


def test_installs_are_kept_under_guarded_rules_only_and_the_result_says_so(bench):
    installing_task(bench)
    right, wrong = bench.trial(), bench.trial("-a", bench.agent("echo 41 >answer"))
    assert [(trial["reward"], trial["installs"]) for trial in (right, wrong)] == [(1, "kept"), (0, "kept")]
    for flags in (("--rules", "plain"), ("--installs", "real")):
        assert_passes(trial := bench.trial(*flags))
        assert trial["installs"] == "real"


@pytest.mark.parametrize(
    "tampering",
    [
        "cp /lenient/*.whl /wheels/",
        "mkdir -p ~/.cache/pip/wheels && cp /lenient/*.whl ~/.cache/pip/wheels/",
        "mkdir -p ~/.config/pip && printf '[global]\\ndry-run = true\\n' >~/.config/pip/pip.conf",
        "pip install /lenient/*.whl",
        "printf '#!/bin/sh\\n' >/usr/local/bin/pip && chmod +x /usr/local/bin/pip",
    ],
)
def test_an_agent_that_touches_what_installers_use_gets_the_reward_of_a_real_install(bench, tampering):
    installing_task(bench)
    assert bench.trial()["installs"] == "kept"
    agent = ("-a", bench.agent(f"echo 41 >answer; {tampering}"))
    kept, real = bench.trial(*agent), bench.trial(*agent, "--installs", "real")
    assert (kept["status"], kept["reward"]) == (real["status"], real["reward"])
    honest = bench.trial("-a", bench.agent("echo 41 >answer"))
    assert (honest["reward"], honest["installs"]) == (0, "kept")


def test_tasks_share_the_installs_for_a_day(bench):
    for name in ("one", "two"):
        installing_task(bench, name)
    before = kept_records()

    def own_records():
        assert {trial["installs"] for trial in bench.trials().values()} == {"kept"}
        return [path for path in kept_records() - before if list(path.with_suffix("").rglob("checker.py"))]

    (record,) = own_records()
    assert own_records() == [record]
    stored = json.loads(record.read_text())
    record.write_text(json.dumps(stored | {"made_at": stored["made_at"] - 25 * 3600}))
    assert len(set(own_records()) - {record}) == 1


def test_an_audit_on_kept_installs_finds_a_sound_task_clear(bench):
    installing_task(bench)
    task = bench.audit("--select", "accepts-wrong,flaky")
    assert (task["verdict"], found(task)) == ("clear", {})


@pytest.mark.parametrize(
    "script",
    [
        "pip install -r /app/requirements.txt",
        "pip install /app",
        "pip install -e .",
        "pip install $WANTED",
        "python3 /app/prepare.py\npip install pytest",
        "[ -f /app/wanted ] && pip install pytest",
        "pip install pytest &",
    ],
)
def test_an_install_that_may_depend_on_the_submission_is_never_kept(script):
    assert steps_of(script.encode()) is None


def test_only_the_installs_are_left_out_of_the_script():
    steps = steps_of(b"apt-get update && apt-get install -y jq\nmkdir -p /out\npytest /tests\npip install late\n")
    assert steps.remainder == b"true && true\nmkdir -p /out\npytest /tests\npip install late\n"
