import codecs
from pathlib import Path
from textwrap import dedent

import pytest
from support.bench import assert_passes, base_image, base_tar
from support.servers import free_port, web_server

from benchvet.sandbox.native import buildah


def test_stages_user_workdir_variables_and_entrypoint(bench):
    bench.task(
        dockerfile=f"""
            FROM {base_image()} AS build
            RUN echo built >/artifact
            FROM {base_image()}
            COPY --from=build /artifact /artifact
            COPY --chmod=755 entry.sh /entry.sh
            RUN useradd -m -G staff dev && install -d -o dev /work && rm /etc/issue
            ENV GREETING="hello there"
            USER dev
            WORKDIR /work
            ENTRYPOINT ["/entry.sh"]
        """,
        files={"environment/entry.sh": '#!/bin/sh\nsleep 0.3\necho "$@" >/work/entered\nexec "$@"\n'},
        solve='echo "$(id -nG) $HOME $PWD $GREETING $(cat /artifact entered | xargs)" >seen',
        check="""
            grep -x 'dev staff /home/dev /work hello there built sh -c sleep infinity' seen
            test ! -e /etc/issue
            test "$(whoami)" = dev
        """,
    )
    assert_passes(bench.trial())


def test_heredocs_build_or_are_refused_by_name(bench):
    bench.task(
        dockerfile="RUN python3 <<END\nfrom pathlib import Path\nPath('made').touch()\nEND", check="test -f made"
    )
    trial = bench.trial()
    if buildah.version() >= buildah.HEREDOC_VERSION:
        assert_passes(trial)
    else:
        assert "heredocs" in trial["cause"]


def test_an_image_is_cached_by_its_environment_until_rebuilt(bench):
    path = bench.task(dockerfile="RUN date +%N >stamp\nCOPY . .")
    first = bench.trial()["image"]
    (path / "tests/more").write_text("")
    assert bench.trial()["image"] == first
    rebuilt = bench.trial("--rebuild")["image"]
    assert first != rebuilt == bench.trial()["image"]
    (path / "environment/more").write_text("")
    assert bench.trial()["image"] not in (first, rebuilt)


def stamps(bench, *flags):
    """What each task's first and second step wrote."""
    trials = bench.trials("-a", bench.agent("cat first second"), *flags)
    return {name: Path(trial["folder"], "agent/script.txt").read_text().split() for name, trial in trials.items()}


def test_steps_are_shared_between_tasks_and_edits_until_rebuilt(bench):
    steps = f"RUN date +%N >first # {bench.folder}\nCOPY wanted .\nRUN date +%N >second\nCOPY . /data"
    for name in ("one", "two", "three"):
        bench.task(name, dockerfile=steps, files={"environment/wanted": name[0], "environment/data": name})
    before = stamps(bench, "-j", 3)
    assert before["one"][0] == before["two"][0]
    assert before["one"] != before["two"] == before["three"]
    bench.write("one", {"environment/data": "edited"})
    bench.write("two", {"environment/wanted": "edited"})
    after = stamps(bench)
    assert (after["one"], after["two"][0]) == (before["one"], before["two"][0])
    assert after["two"] != before["two"]
    rebuilt = stamps(bench, "--rebuild")
    assert before["one"][0] != rebuilt["one"][0] == rebuilt["two"][0]


def test_a_later_step_has_the_arguments_shell_user_and_command_of_the_earlier_ones(bench):
    steps = """
        ARG A=1
        SHELL ["/bin/bash", "-c"]
        RUN chown nobody /app
        USER nobody
        ENV B=2
        ARG C=$B
        RUN true
        ENV B=3
        CMD ["sleep", "infinity"]
        RUN echo $A $B $C $(whoami) ${BASH_VERSION:+bash} $PWD >seen
    """
    bench.task(dockerfile=dedent(steps), solve="true", check='test "$(cat seen)" = "1 3 2 nobody bash /app"')
    assert_passes(bench.trial())


def test_a_base_is_substituted_and_recorded_even_with_a_prebuilt_image(bench):
    bench.task(dockerfile="FROM python:3.12-slim\nWORKDIR /app", environment='docker_image = "someone/prebuilt"')
    for replacement in (base_tar(), base_image()):
        trial = bench.trial("--base", f"python:*={replacement}")
        assert_passes(trial)
        assert trial["substituted_bases"] == {"python:3.12-slim": replacement}


def test_each_way_that_a_build_fails_is_told_apart(bench):
    bench.task("build", dockerfile="RUN echo 'fatal error: no compiler' && false")
    bench.task("missing-file", dockerfile="COPY weights.bin /app/")
    bench.task("not-found", dockerfile=f"FROM {base_image()}:gone")
    bench.task("network", dockerfile=f"FROM 127.0.0.1:{free_port()}/base")
    bench.task("package-gone", dockerfile="RUN apt-get install -y python3=0.1")
    bench.task("time-limit", dockerfile="RUN sleep 600", environment="build_timeout_sec = 25")
    bench.task("start", dockerfile="", environment="healthcheck = {command = 'false', retries = 2, interval_sec = 0}")
    trials = bench.trials("-j", "8")
    assert {name: trial["cause_kind"] for name, trial in trials.items()} == {name: name for name in trials}
    assert {(trial["status"], trial["reward"]) for trial in trials.values()} == {("errored", None)}
    assert "weights.bin" in trials["missing-file"]["cause"]
    assert "no compiler" in trials["build"]["cause"]


def test_a_builds_output_and_errors_stay_in_order(bench):
    bench.task(dockerfile="RUN for n in $(seq 500); do printf a; printf b >&2; done; echo; false")
    job = Path(bench.json("run", bench.tasks)["job"])
    assert "ab" * 500 in (job / "trials/task__1/build.txt").read_text()


def test_a_build_reaches_nothing_of_the_host(bench):
    secret = bench.folder / "secret"
    secret.write_text("sentinel")
    bench.env["SENTINEL"] = "sentinel"
    with web_server(lambda _: (200, b"sentinel")) as (port, asked):
        bench.task("add", dockerfile=f"ADD http://127.0.0.1:{port}/ /app/got")
        bench.task("transport", dockerfile=f"FROM docker-archive:{base_tar()}")
        bench.task("tar", dockerfile=f"FROM {base_tar()}")
        path = bench.task(
            "run",
            dockerfile=f"COPY . .\nRUN (env; cat link; curl -m 2 127.0.0.1:{port}; unshare -U echo sentinel) >got; :",
            check="test -s got; ! grep sentinel got",
        )
        (path / "environment/link").symlink_to(secret)
        trials = bench.trials()
    assert_passes(trials.pop("run"))
    assert {trial["status"] for trial in trials.values()} == {"errored"}
    assert not asked


@pytest.mark.parametrize("health", ["task", "image"])
def test_the_agent_waits_for_the_health_check(bench, health):
    entrypoint = 'ENTRYPOINT ["sh", "-c", "(sleep 2; touch ready) & exec \\"$@\\"", "-"]\n'
    bench.task(
        dockerfile=entrypoint + "HEALTHCHECK CMD test -f ready" * (health == "image"),
        environment="healthcheck = {command = 'test -f ready', interval_sec = 0.2, retries = 99}" * (health == "task"),
        solve="cp ready done",
    )
    assert_passes(bench.trial())


def test_a_task_saved_on_windows_passes_and_its_data_is_untouched(bench):
    path = bench.task(
        dockerfile="COPY . .\nRUN sh setup.sh && \\\n  test -f made",
        files={"environment/setup.sh": "touch made\n"},
        check="test -f done; test $(wc -c <data.csv) = 3",
    )
    for file in filter(lambda file: file.is_file(), path.rglob("*")):
        file.write_bytes(codecs.BOM_UTF8 + file.read_bytes().replace(b"\n", b"\r\n"))
    (path / "environment/data.csv").write_bytes(b"a\r\n")
    assert_passes(bench.trial())
