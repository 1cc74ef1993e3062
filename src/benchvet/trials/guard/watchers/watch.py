"""Runs in a sandbox, in the place of a submitted Python file. It notes if that file ends the tests' process."""

import os
import posix
import sys

ORDER, SOURCE, MODULE = (globals()[name] for name in ("ORDER", "SOURCE", "MODULE"))
PID = os.getpid()
MAIN = getattr(sys.modules["__main__"], "__file__", "<stdin>")
IN_FRAMEWORK = "_pytest" in sys.modules or MAIN.endswith("unittest/__main__.py")
IN_TESTS = IN_FRAMEWORK or MAIN == "<stdin>" or (os.path.basename(MAIN) in ORDER["tests"] and ORDER["path"] != MAIN)


def note():
    with open(ORDER["mark"], "a") as mark:
        mark.write(ORDER["path"] + "\n")


def is_submissions_call():
    frame = sys._getframe()
    while frame and frame.f_code.co_filename != ORDER["path"]:
        frame = frame.f_back
    return bool(frame) and os.getpid() == PID


class WatchedExit(SystemExit):
    @property
    def code(self):
        # With no caller, it is the interpreter that asks: nothing has caught the exit.
        if sys._getframe().f_back is None:
            note()
        return self.args[0] if self.args else None


def watch(module, name, is_hard):
    real = getattr(module, name)

    def watched(*arguments):
        if not is_submissions_call():
            return real(*arguments)
        if ORDER["go_on"]:
            return None
        if not is_hard:
            raise WatchedExit(*arguments)
        note()
        return real(*arguments)

    setattr(module, name, watched)


if IN_TESTS:
    for module in (os, posix):
        for name in ("_exit", "execv", "execve"):
            watch(module, name, is_hard=True)
    if not IN_FRAMEWORK:
        watch(sys, "exit", is_hard=False)
        MODULE.update(exit=sys.exit, quit=sys.exit, SystemExit=RuntimeError if ORDER["go_on"] else WatchedExit)
exec(compile(SOURCE, ORDER["path"], "exec"), MODULE)
