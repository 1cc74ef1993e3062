import os
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("support")

from support import servers  # noqa: E402
from support.bench import Bench  # noqa: E402
from support.engine import engine  # noqa: E402

# A shell ignores Ctrl-C for what it starts in the background, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")
ALWAYS_ON_DOCKER = ("test_docker", "test_sandbox", "test_trials")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Only the tests that need no sandbox, registry or engine.")
    parser.addoption("--all", action="store_true", help="The long tests too, and every twin on Docker.")


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        items[:] = [item for item in items if not {"bench", "docker"} & set(item.fixturenames)]
    if not config.getoption("all"):
        items[:] = [item for item in items if not is_long(item)]


def is_long(item):
    is_on_docker = hasattr(item, "callspec") and item.callspec.params.get("sandbox") == "docker"
    return item.get_closest_marker("long") or (is_on_docker and item.path.stem not in ALWAYS_ON_DOCKER)


def pytest_configure(config):
    """One registry, base image and cache for all of xdist's workers, who inherit the variables."""
    if hasattr(config, "workerinput") or config.getoption("quick"):
        return
    stack = ExitStack()
    config.add_cleanup(stack.close)
    folder = Path(tempfile.mkdtemp(prefix="benchvet-tests-"))
    # An ordinary user's images belong to subordinate ids.
    remove = [*([] if os.geteuid() == 0 else ["buildah", "unshare"]), "rm", "-rf", folder]
    stack.callback(subprocess.run, remove, check=False)
    tar = subprocess.check_output([config.rootpath / "scripts/local-base.sh"], text=True).strip()
    address = stack.enter_context(servers.registry(folder))
    servers.push(address, "base", Path(tar))
    os.environ.update(TEST_BASE_TAR=tar, TEST_BASE_IMAGE=f"{address}/base", BENCHVET_CACHE=str(folder / "cache"))
    if os.geteuid() == 0:
        programs = subprocess.check_output([config.rootpath / "scripts/local-engine.sh"], text=True).strip()
        os.environ.update(stack.enter_context(engine(Path(programs))))
        subprocess.check_output(["docker", "import", tar, f"{address}/base"])


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def docker():
    if os.geteuid() != 0:
        pytest.skip("the tests' own Docker engine needs root")


@pytest.fixture(params=["native", "docker"])
def sandbox(request, bench):
    """Runs the test once on each."""
    if request.param == "docker":
        request.getfixturevalue("docker")
    bench.flags = ["--sandbox", request.param]
    return request.param
