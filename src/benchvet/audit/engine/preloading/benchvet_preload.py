"""Runs in a task's Python. It waits with pytest and the libraries loaded, and forks for each grading.

As a plugin of pytest it does so before any conftest.py or test is read. As a program it runs the given script.
"""

import atexit
import gc
import importlib
import os
import runpy
import sys

FOLDER = os.environ.pop("BENCHVET_PRELOAD")
STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"


def is_a_library(module):
    path = getattr(module, "__dict__", {}).get("__file__") or STANDARD_LIBRARY
    return path.startswith(STANDARD_LIBRARY) or "-packages/" in path


def note_libraries(process):
    if os.getpid() == process:
        names = [name for name, module in list(sys.modules.items()) if is_a_library(module) and "__main__" not in name]
        with open(FOLDER + "/libraries", "w") as file:
            file.write("\n".join(names))


def load_libraries():
    before = set(sys.modules)
    with open(FOLDER + "/libraries") as file:
        for name in file.read().split():
            try:
                importlib.import_module(name)
            except Exception:
                continue
    # One of them may have loaded the submission.
    if not all(is_a_library(module) for name, module in list(sys.modules.items()) if name not in before):
        os._exit(1)


def become_the_grading(folder):
    for number, name in ((1, "out"), (2, "err")):
        file = os.open(FOLDER + "/" + name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND)
        os.dup2(file, number)
        os.close(file)
    os.chdir(folder)
    importlib.invalidate_caches()
    if not os.path.exists(FOLDER + "/libraries"):
        atexit.register(note_libraries, os.getpid())


def serve():
    """Returns only in a fork."""
    folder, has_libraries = os.getcwd(), False
    ask, answer = (os.open(FOLDER + "/" + name, os.O_RDWR) for name in ("ask", "answer"))
    while os.read(ask, 1):
        if not has_libraries and os.path.exists(FOLDER + "/libraries"):
            load_libraries()
            has_libraries = True
        sys.stdout.flush()
        gc.freeze()
        child = os.fork()
        if not child:
            become_the_grading(folder)
            return
        status = os.waitpid(child, 0)[1]
        os.write(answer, b"%d\n" % (os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)))


if __name__ == "__main__":
    del sys.argv[0]
    sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
    serve()
    runpy.run_path(sys.argv[0], run_name="__main__")
else:
    import pytest

    # What the tests start must not load this again.
    del os.environ["PYTEST_PLUGINS"]

    class Forking:
        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_load_initial_conftests(self):
            serve()
            yield

    def pytest_addoption(pluginmanager):
        pluginmanager.register(Forking())
