"""Write tasks, and call benchvet on them as a user does."""

import json
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

BENCHVET = str(Path(sys.executable).with_name("benchvet"))
REWARD = "/logs/verifier/reward.txt"
KEY = "a-key-of-no-known-shape"
SKILL = {
    "environment/skills/folding-maps/SKILL.md": (
        "---\nname: folding-maps\ndescription: How to fold.\n---\nFold along the creases.\n"
    )
}


def base_image():
    return os.environ["TEST_BASE_IMAGE"]


def base_tar():
    return os.environ["TEST_BASE_TAR"]


def script(body):
    return f"#!/bin/bash\n{dedent(body).strip()}\n"


def verifier(check):
    """Pays 1 if these commands all succeed."""
    return script(f"(\nset -e\n{dedent(check).strip()}\n)\n[ $? = 0 ] && echo 1 >{REWARD} || echo 0 >{REWARD}")


class Bench:
    def __init__(self, folder):
        self.folder = folder
        self.tasks = folder / "tasks"
        self.flags = []
        self.env = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}

    def task(
        self,
        name="task",
        *,
        solve="touch done",
        check="test -f /app/done",
        pytest=None,
        test_sh=None,
        instruction="Create /app/done.",
        dockerfile=None,
        environment="",
        settings="",
        files=None,
    ):
        """With no Dockerfile nothing is built: environment/ is copied to /app in the base image."""
        image = "" if dockerfile is not None else f'docker_image = "{base_image()}"\nworkdir = "/app"\n'
        contents = {
            "task.toml": f"{dedent(settings)}\n[environment]\n{image}{dedent(environment)}\n",
            "instruction.md": dedent(instruction),
            "tests/test.sh": test_sh or verifier(check),
        }
        if pytest:
            contents["tests/test_outputs.py"] = dedent(pytest)
            contents["tests/test.sh"] = test_sh or verifier("python3 -m pytest -rA /tests/test_outputs.py")
        if solve is not None:
            contents["solution/solve.sh"] = script(solve)
        if dockerfile is not None:
            start = "" if "FROM" in dockerfile else f"FROM {base_image()}\nWORKDIR /app\n"
            contents["environment/Dockerfile"] = start + dedent(dockerfile) + "\n"
        return self.write(name, contents | (files or {}))

    def write(self, name, contents):
        for relative, content in contents.items():
            path = self.tasks / name / relative
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.tasks / name

    def agent(self, body):
        path = self.folder / "agent.sh"
        path.write_text(script(body))
        return f"script:{path}"

    def call(self, *words, **options):
        argv = [BENCHVET, *map(str, words)]
        return subprocess.run(argv, cwd=self.folder, env=self.env, capture_output=True, text=True, **options)

    def json(self, *words, status=(0,)):
        done = self.call(*words, "--json")
        assert done.returncode in status, " ".join(done.stdout.split())[:2000] + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return json.loads(done.stdout)

    def trials(self, *flags):
        return {trial["task"]: trial for trial in self.json("run", self.tasks, *self.flags, *flags)["trials"]}

    def trial(self, *flags):
        (trial,) = self.trials(*flags).values()
        return trial

    def audits(self, *flags):
        audit = self.json("audit", self.tasks, *self.flags, *flags, status=(0, 1, 3))
        return {task["name"]: task for task in audit["tasks"]}

    def audit(self, *flags):
        (task,) = self.audits(*flags).values()
        return task

    def stored(self):
        return b"".join(path.read_bytes() for path in (self.folder / "jobs").rglob("*") if path.is_file())


def model_flags(bench, base, agent=None):
    """With no agent, the tiny one, whose program travels in a variable."""
    bench.env |= {"TEST_KEY": KEY}
    program = ["--agent-env", f"PROGRAM={Path(__file__).with_name('tiny_agent.py').read_text()}"]
    chosen = ["-a", agent] if agent else ["-a", 'acp:exec python3 -c "$PROGRAM"', *program]
    return [*chosen, "-m", "test-model", "--api-base", base, "--api-key-env", "TEST_KEY", "--trials", 1]


def assert_passes(trial):
    assert (trial["status"], trial["reward"]) == ("scored", 1), trial["cause"]


def found(audit, scope="task"):
    """The evidence for each code. Twins are duplicates on purpose."""
    findings = sorted(audit["findings"], key=lambda finding: finding["evidence"], reverse=True)
    return {
        finding["code"]: finding["evidence"]
        for finding in findings
        if finding["scope"] == scope and finding["code"] != "duplicate"
    }


def summary(audit, code):
    return " ".join(finding["summary"] for finding in audit["findings"] if finding["code"] == code)
