"""Read from a log why something failed."""

import json
import re

from benchvet.sandbox.protocol import ImageError, SandboxError
from benchvet.trials.outcome import Cause, Kind

CTRF = "verifier/ctrf.json"
_MAX_QUOTE = 300
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
TEST_TOOLS = r"(?:pytest|uvx?|pip3?|python[\d.]*|curl|wget|apt-get|npm|npx|node|bash|bats|jq)"
_UNREACHABLE = (
    r"(?i:Temporary failure (?:in name resolution|resolving)|Could not resolve|Name or service not known"
    r"|dns error|no such host|server misbehaving|unable to resolve|Network is unreachable|No route to host"
    r"|Connection (?:refused|reset|timed out|failed)|(?:Could not|Failed to|Unable to|Couldn't) connect"
    r"|timed? ?out|EAI_AGAIN|ENOTFOUND|ECONN\w+|certificate|\bSSL|\bTLS\b|ProxyError|Empty reply|Hash Sum mismatch"
    r"|Too Many Requests|toomanyrequests|Service Unavailable|Bad Gateway"
    r"|(?<![\w.:/-])(?:403|407|429|50[0-4])(?![\w./-]))"
)
_FETCHER = r"(?:curl: \(\d+\)|wget: |.* ERROR \d{3}: )"
_INSTALLER = (
    r"(?:[WE]: Failed to fetch|(?:WARNING: )?Retrying \(Retry\(total=0|ERROR: (?:Could not install|HTTP error)"
    r"|Could not fetch URL|pip\._vendor\S+: |npm (?:ERR!|error)|error: (?:Failed to|Request failed)|\W*Caused by: "
    r"|\W*cause: |[×├╰][─▶ ]+|fatal: unable to access)"
)

# The first row that matches decides. An unreachable index also makes pip and apt call a package missing.
_SETUP_FAILURES = [
    (Kind.DISK, r".*(?:No space left on device|Disk quota exceeded|You don't have enough free space)"),
    (Kind.NETWORK, rf"(?:{_INSTALLER}|{_FETCHER}).*{_UNREACHABLE}"),
    (
        Kind.PACKAGE_GONE,
        r"(?:ERROR: No matching distribution found|E: Version '.*' for '.*' was not found"
        r"|E: Unable to locate package|E: Package '.*' has no installation candidate"
        r"|E: The repository .* (?:no longer has|does not have) a Release file|npm (?:ERR!|error) notarget No"
        r"|.*Because (?:there is no version of|\S+ was not found in the package registry))",
    ),
    (Kind.NOT_FOUND, rf"(?:{_INSTALLER}|{_FETCHER}).*(?<![\w.:/-])E?4(?:04|10)(?![\w./-])"),
    (
        Kind.INSTALL,
        r"(?:error: (?:No interpreter found|No download found|Failed to (?:download|install|fetch|spawn))"
        r"|error: (?:externally-managed-environment|subprocess-exited-with-error|metadata-generation-failed)"
        r"|(?:×|error:) (?:No solution found|Failed to (?:download|build))|ERROR: (?:Could not|Cannot) install"
        r"|ERROR: Could not open requirements file|E: (?:Could not|Unable to|Failed to|Sub-process|dpkg was) )",
    ),
    (
        Kind.MISSING_TOOL,
        rf"(?:\S+: (?:(?:line )?\d+: )?\S*\b{TEST_TOOLS}: (?:command )?not found|\S*python[\d.]*: No module named "
        r"(?:pytest|pip)$|ModuleNotFoundError: No module named 'pytest'|\S+: error: unrecognized arguments: --ctrf"
        r"|.*(?:bad interpreter|cannot execute: required file not found))",
    ),
]
_PATTERNS = [(kind, re.compile(pattern)) for kind, pattern in _SETUP_FAILURES]
_WORTH_READING = re.compile(r"(?i)err|fail|[WE]: |curl|wget|not |no |unable|cause|retry|space|quota|bad|[×├╰]")
_IS_FETCHER = re.compile(_FETCHER)

_NO_WAY_OUT = re.compile(
    r"Temporary failure in name resolution|Name or service not known|Could not resolve host|no such host"
    r"|Network is unreachable|No address associated with hostname|EAI_AGAIN|ENOTFOUND|UnknownHostException"
)
_FROM_SOURCE = re.compile(r"(?:Downloading|Using cached) (\S+)\.tar\.gz")
_DOWNLOAD = re.compile(r"\b(?:curl|wget)\b(?:.*://(?!localhost|127\.|0\.0\.0\.0|\[::1\]|\$)|.*\|.*\b(?:ba)?sh\b)")
_TESTS_RAN = re.compile(r"(?m)^[^\w\n]*(?:\d+ \w+, )*\d+ (?:passed|failed|errors?)\b.* in [\d.]+s|^Ran \d+ tests? in ")
# The closing lines of pytest, unittest, Jest, Vitest, Mocha, TAP, Go, Cargo, JUnit, RSpec and minitest; and reports.
_TEST_REPORT = re.compile(
    r"(?m)\b\d+ (?:passed|failed|passing|failing)\b|^Ran \d+ tests? in |^(?:#|\u2139) pass \d+|^(?:not )?ok \d+"
    r'|^(?:--- )?(?:PASS|FAIL)\b|^ok\s+\S+\s|Tests run: \d+|\b\d+ (?:examples?|runs?), \d+ |<testcase |"tests":'
)
_MISSING_IMPORT = re.compile(r"ModuleNotFoundError|ImportError|command not found|Cannot find module")
_FAILED_TEST = re.compile(
    r"(?m)^(?:FAILED|ERROR) (\S+\.py(?:::\S+)?)|^(?:FAIL|ERROR): (test\w*)|^not ok \d+[^\w\n]+(.+)"
)
_FAILURE_LINE = re.compile(r"(?i)^E {2,}\S|\bfail|error\b|\bexpected\b|\bwrong\b|mismatch|denied|not found")
_MISSING_SOURCE = re.compile(
    r"(?:checking on sources|copier: stat).*?(\"[^\"]+\"): no such file|matched no|can't make relative"
    r"|(?:compute cache key|calculate checksum).*?(\"[^\"]+\"): not found|COPY failed: .*stat (\S+):"
)


def _lines(log: str) -> list[str]:
    return [short for line in _ESCAPES.sub("", log).splitlines() if (short := line.strip()[:1000])]


def _quote(line: str) -> str:
    # Both ends of a long line tell: what was tried, and how it failed.
    half = _MAX_QUOTE // 2
    return f'"{line}"' if len(line) <= _MAX_QUOTE else f'"{line[:half]} ... {line[-half:]}"'


def downloads(script: str) -> bool:
    """Whether its curl or wget fetches from outside, rather than testing a service."""
    return bool(_DOWNLOAD.search(script.replace("\\\n", " ")))


def lacks_a_tool(log: str) -> bool:
    return bool(_MISSING_IMPORT.search(log))


def setup_failure(log: str, phase: str, *, downloads: bool = True) -> Cause | None:
    """A failure to get or start a tool. Without `downloads`, curl and wget are taken to be testing a service."""
    lines = [line for line in _lines(log) if _WORTH_READING.search(line)]
    lines = [line for line in lines if downloads or not _IS_FETCHER.match(line)]
    for kind, pattern in _PATTERNS:
        if line := next(filter(pattern.match, lines), None):
            return Cause(kind, _quote(line), phase)
    return None


def verifier_setup_failure(log: str, *, downloads: bool) -> Cause | None:
    """As above, unless the tests went on to run with all that they import."""
    cause = setup_failure(log, "verifier", downloads=downloads)
    if cause and cause.kind != Kind.DISK and _TESTS_RAN.search(_ESCAPES.sub("", log)):
        return cause if cause.kind != Kind.MISSING_TOOL and lacks_a_tool(log) else None
    return cause


def missing_program(cause: Cause) -> str | None:
    pattern = r"([\w./-]+): (?:(?:command )?not found|\S+: bad interpreter|cannot execute)"
    found = re.search(pattern, cause.detail) if cause.kind == Kind.MISSING_TOOL else None
    return found[1] if found else None


def reports_tests(log: str) -> bool:
    return bool(_TEST_REPORT.search(_ESCAPES.sub("", log)))


def last_words(log: str) -> str:
    return f"it printed {deciding_line(log)}" if log.strip() else "it printed nothing"


def failed_tests(log: str) -> tuple[str, ...]:
    names = ("".join(groups).rpartition("::")[2] for groups in _FAILED_TEST.findall(_ESCAPES.sub("", log)))
    return tuple(dict.fromkeys(names))


def statuses_in_report(ctrf: str) -> dict[str, str]:
    """By test. Of two with one name, a failure counts."""
    try:
        tests = sorted(json.loads(ctrf)["results"]["tests"], key=lambda test: test["status"] == "failed")
        return {str(test["name"]): str(test["status"]) for test in tests}
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}


def failed_in_report(ctrf: str) -> tuple[str, ...]:
    return tuple(name.rpartition("::")[2] for name, status in statuses_in_report(ctrf).items() if status == "failed")


def lost_connection(log: str, phase: str) -> Cause | None:
    """Any program's complaint that the outside could not be reached."""
    line = next(filter(_NO_WAY_OUT.search, _lines(log)), None)
    return Cause(Kind.NETWORK, _quote(line), phase) if line else None


def deciding_line(log: str) -> str:
    lines = _lines(log)
    assertion = next((line for line in lines if re.match(r"E {2,}\S", line)), None)
    line = assertion or next(filter(_FAILURE_LINE.search, reversed(lines)), None) or "".join(lines[-1:])
    return _quote(line) if line else "it printed nothing"


def image_failure(error: ImageError) -> Cause:
    lines = _lines(error.log)
    last = _quote("".join(lines[-1:]))
    if error.stage == "timeout":
        return Cause(Kind.TIME_LIMIT, f"it was stopped at {last}", "image build")
    if error.stage == "pull" or re.search(r'at STEP "ADD [^"]*https?://', "".join(lines[-1:])):
        gone = re.search(r"manifest unknown|name unknown|status:? 404|manifest for .* not found", error.log)
        kind = Kind.NOT_FOUND if gone else Kind.NETWORK if re.search(_UNREACHABLE, error.log) else Kind.BUILD
        return Cause(kind, last, f"image {error.stage}")
    if missing := _MISSING_SOURCE.search("".join(lines[-1:])):
        return Cause(Kind.MISSING_FILE, "".join(missing.groups("")) or last)
    # Earlier steps succeeded, whatever they printed.
    step = re.split(r"(?m)^(?=(?:\[\d+/\d+\] )?(?:STEP \d+|Step \d+/|\[(?:\S+ +)?\d+/\d+\] RUN))", error.log)[-1]
    if (cause := setup_failure(step, "image build")) and cause.kind != Kind.MISSING_TOOL:
        if cause.kind == Kind.INSTALL and (sources := _FROM_SOURCE.findall(step)):
            detail = f"pip has no wheel of {sources[-1]} for this image, and could not build it: {cause.detail}"
            return Cause(cause.kind, detail, cause.phase)
        return cause
    if not re.search("while running runtime: exit status|exit code: |non-zero code", step) or re.search(
        "runc (?:create|run) failed", step
    ):
        return Cause(Kind.BUILD, last, "builder")
    own_lines = [
        line
        for line in _lines(step)[1:]
        if not line.startswith(("Error: building", "subprocess exit", "ERROR: ", ">>>"))
    ]
    return Cause(Kind.BUILD, f"{deciding_line(chr(10).join(own_lines))}, then {last}")


def own_failure(error: SandboxError | OSError) -> Cause:
    return Cause(Kind.DISK if "No space left" in str(error) else Kind.SANDBOX, str(error))
