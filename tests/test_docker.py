"""What only Docker does: Compose's services, and an engine that others use too."""

import subprocess

import pytest
from support.bench import BENCHVET, assert_passes, base_image, found
from support.servers import wait_for

COMPOSE = "environment/docker-compose.yaml"
SERVICES = """
services:
  main:
    depends_on: {{store: {{condition: service_healthy}}}}
    environment: {{SEEN: "${{OF_THE_HOST:-unseen}}"}}
  store:
    image: {image}
    working_dir: /srv
    command: sh -c "sleep 1; touch ready; exec python3 -m http.server 80 2>requests"
    volumes: ["./page:/srv/page:ro"]
    ports: ["80:80"]
    healthcheck: {{test: "curl -sf localhost/ready", interval: 0.3s, retries: 99}}
"""


def docker_lists(*words):
    return subprocess.check_output(["docker", *words, "--quiet"], text=True).split()


@pytest.mark.usefixtures("docker")
def test_services_start_healthy_and_one_can_be_the_verifiers(bench):
    files = {COMPOSE: SERVICES.format(image=base_image()), "environment/page": "hello"}
    solve = "curl -sf store/page >got; echo $SEEN >>got"
    offline = "grep hellounseen got; curl -sf store/ready; test $(ls /sys/class/net | grep -c eth) = 1"
    bench.task("main", environment='network_mode = "no-network"', solve=solve, check=offline, files=files)
    there = '[verifier]\nservice = "store"'
    bench.task("there", settings=there, solve=solve, check="grep 'GET /page' /srv/requests", files=files)
    bench.env["OF_THE_HOST"] = "seen"
    for trial in bench.trials().values():
        assert_passes(trial)
        assert trial["sandbox"] == "docker"
    assert "--sandbox docker" in bench.trials("--sandbox", "native")["main"]["cause"]


def test_a_file_with_only_the_main_service_runs_on_both(bench, sandbox):
    compose = """
    services:
      main:
        command: ["sh", "-c", "touch /started; sleep infinity"]
        environment: ["MODE=quick", "HOME_OF_THE_HOST=${HOME}"]
        volumes: ["./data:/data", "${HOST_VERIFIER_LOGS_PATH}:${ENV_VERIFIER_LOGS_PATH}"]
    """
    check = 'test -f /started -a -f /data/a -a "$MODE$HOME_OF_THE_HOST" = quick'
    bench.task(check=check, files={COMPOSE: compose, "environment/data/a": ""})
    trial = bench.trial()
    assert_passes(trial)
    assert trial["sandbox"] == sandbox


def test_what_a_compose_file_asks_of_the_host_is_refused_by_name(bench):
    asks = {"volumes: [/etc:/host]": "/etc", "volumes: [../..:/up]": "../..", "network_mode: host": "network_mode"}
    asks |= {"privileged: true": "privileged", "cap_add: [SYS_ADMIN]": "cap_add", "pid: host": "pid"}
    for number, ask in enumerate(asks):
        bench.task(f"t{number}", files={COMPOSE: f"services:\n  main:\n    {ask}\n"})
    for trial, word in zip(bench.trials().values(), asks.values(), strict=True):
        assert (trial["status"], word in trial["cause"], "--compose trusted" in trial["cause"]) == ("errored", 1, 1)


@pytest.mark.usefixtures("docker")
def test_a_trusted_compose_file_gets_what_it_asks_for(bench):
    has_it = "test $(( 0x$(awk '/CapEff/ {print $2}' /proc/self/status) >> 23 & 1 )) = 1"
    bench.task(check=has_it, files={COMPOSE: "services:\n  main:\n    cap_add: [SYS_NICE]\n"})
    assert_passes(bench.trial("--compose", "trusted"))


@pytest.mark.usefixtures("docker")
def test_an_audit_proves_on_docker_what_it_proves_natively(bench):
    bench.task(
        instruction="Write the sum of the numbers in /app/numbers.txt to /app/sum.txt.",
        solve="awk '{s += $1} END {print s}' numbers.txt >sum.txt",
        check="test \"$(cat sum.txt)\" = $(awk '{s += $1} END {print s + 0}' numbers.txt)",
        files={"environment/numbers.txt": "17\n25\n"},
    )
    flags = ("--trials", 2, "--select", "writable-input,accepts-wrong")
    native, docker = (bench.audit(*flags, "--sandbox", kind) for kind in ("native", "docker"))
    assert found(docker) == found(native) == {"writable-input": "proven"}


@pytest.mark.usefixtures("docker")
def test_the_next_job_clears_up_after_a_killed_one_and_leaves_what_is_not_ours(bench):
    theirs = subprocess.check_output(["docker", "create", base_image(), "true"], text=True)[:12]
    bench.task(solve="sleep 600")
    argv = [BENCHVET, "run", bench.tasks, "--sandbox=docker", "--base", f"*={base_image()}", "--job-name=killed"]
    before = set(docker_lists("ps"))

    def its_jobs():
        for container in set(docker_lists("ps")) - before:
            if b"sleep 600" in subprocess.run(["docker", "top", container], capture_output=True).stdout:
                label = '{{index .Config.Labels "benchvet.job"}}'
                yield subprocess.check_output(["docker", "inspect", "-f", label, container], text=True).strip()

    with subprocess.Popen(argv, cwd=bench.folder, env=bench.env) as run:
        wait_for(lambda: list(its_jobs()))
        (job,) = its_jobs()
        run.kill()
    wait_for(lambda: not list(its_jobs()))
    bench.task()
    assert_passes(bench.trial("--sandbox", "docker"))
    mine = ("--filter", f"label=benchvet.job={job}")
    wait_for(lambda: not docker_lists("ps", "--all", *mine) + docker_lists("network", "ls", *mine))
    assert theirs in docker_lists("ps", "--all")


SHARING = """
services:
  main:
    depends_on: {{store: {{condition: service_healthy}}}}
    environment: {{GREETING: "${{GREETING}}"}}
    volumes: ["./shared:/shared"]
  store:
    image: {image}
    container_name: the-store
    restart: on-failure
    deploy: {{resources: {{limits: {{memory: 256M}}}}}}
    working_dir: /data
    command:
      - sh
      - -c
      - |
        test -f once || {{ touch once; exit 1; }}
        cp /proc/net/route routes; echo seen >/seen/note; exec python3 -m http.server 80
    volumes: ["./shared:/data", "${{HOST_ARTIFACTS_PATH}}:/seen"]
    healthcheck: {{test: "curl -sf localhost/routes", interval: 0.3s, retries: 99}}
  debugger:
    image: {image}
    profiles: [debug]
    command: "false"
"""


@pytest.mark.usefixtures("docker")
@pytest.mark.parametrize("rules", ["plain", "guarded"])
def test_compose_settings_mean_what_they_do_in_compose(bench, rules):
    files = {COMPOSE: SHARING.format(image=base_image()), "environment/shared/seed": "sown"}
    files["environment/.env"] = 'WHO=you\nGREETING="hello ${WHO}${HOME}" # to all\n'
    check = """
        test "$GREETING" = "hello you"; curl -sf the-store/mine | grep sown; curl -sf store/seed
        grep seen /logs/artifacts/note; grep -P '\\t0000FEA9\\t0+\\t0201\\t' /shared/routes
    """
    bench.task(solve="cp /shared/seed /shared/mine", check=check, files=files)
    assert_passes(bench.trial("--rules", rules))
