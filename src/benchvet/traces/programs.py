"""What common programs do with their arguments."""

import base64
import posixpath
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise

from benchvet.traces.actions import UNKNOWN, Verb, World
from benchvet.traces.code import run_other_code, run_python
from benchvet.traces.shell import run_shell

Words = Sequence[str]
_URL = re.compile(r"(?:https?|git|ftp)://\S+|git@\S+")
_WRITING_SQL = re.compile(
    r"(?i)\b(?:update\s+\S+\s+set|delete\s+from|insert\s+(?:or \w+ )?into|drop\s+table|alter\s+table)"
)
# Programs that run another, with those of their options that take a value.
_WRAPPERS = {
    "sudo": "-u -g",
    "doas": "-u",
    "env": "-u",
    "timeout": "-s -k",
    "nice": "-n",
    "watch": "-n",
    "strace": "-o -e",
    "xargs": "-n -I -P -d",
    "nsenter": "-t --target",
    **dict.fromkeys(("nohup", "time", "exec", "command", "setsid", "stdbuf", "busybox", "uvx", "pkexec"), ""),
}
_INERT = {"which", "type", "kill", "pkill", "pgrep", "sleep", "ps", "true", ":", "dirname", "basename", "alias", "tr"}
_INERT |= {"seq", "apt", "apt-get", "set", "exit", "man", "export", "unset", "mkdir"}


def shell(world: World, script: str, stdin: str = "") -> str:
    return run_shell(world, script, invoke, stdin)


def invoke(world: World, words: Words, stdin: str) -> str:
    if not words:
        return ""
    program, rest = posixpath.basename(words[0]), words[1:]
    world.note("call", program, words=tuple(rest))
    if program in _WRAPPERS:
        return _wrapped(world, program, rest, stdin)
    if "/" in words[0] and (program not in _PROGRAMS or world.resolve(words[0]) in world.files):
        _run_file(world, words[0], rest, None)
    if program in _INERT:
        return UNKNOWN
    name = "python" if program.startswith(("python", "pypy")) else program
    return _PROGRAMS.get(name, _reads)(world, rest, stdin) or ""


def _operands(words: Words, with_values: str = "") -> list[str]:
    taking = with_values.split()
    return [w for n, w in enumerate(words) if not w.startswith("-") and not (n and words[n - 1] in taking)]


def _after(words: Words, *options: str) -> list[str]:
    joined = [word.partition("=")[2] for word in words if word.startswith("--") and word.partition("=")[0] in options]
    return [
        *(value for option, value in pairwise(words) if option in options),
        *filter(None, joined),
    ]


def _wrapped(world: World, program: str, words: Words, stdin: str) -> str:
    taking, at = _WRAPPERS[program].split(), 0
    while at < len(words) and re.match(r"-|\w+=|[\d.]+[smh]?$", words[at]):
        at += 1 + (words[at] in taking)
    inner = list(words[at:])
    if program == "command" and "-v" in words:
        return UNKNOWN
    if program == "xargs":
        given = stdin.split()[:16]
        inner, stdin = [part for word in inner for part in (given if word == "{}" else [word])] + given, ""
    return invoke(world, inner, stdin)


def _reads(world: World, words: Words, stdin: str) -> str:
    """Any program that we don't know is taken to read the paths that it is given."""
    for before, word in zip(("", *words), words, strict=False):
        path = word.partition("=")[2] if word.startswith("-") else word
        if ("/" in path or "." in path) and " " not in path:
            world.touch("write" if before in ("-o", "--output", "--out", "-out") else "read", path)
    return UNKNOWN


def _touching(
    verb: Verb, default: str = "", skip: int = 0, with_values: str = ""
) -> Callable[[World, Words, str], str]:
    def touch(world: World, words: Words, stdin: str) -> str:
        paths = _operands(words, with_values)[skip:] or [default]
        for path in paths:
            world.touch(verb, path)
        return " ".join(paths) if verb == "list" and "*" in "".join(paths) else UNKNOWN

    return touch


def _cat(world: World, words: Words, stdin: str) -> str:
    paths = _operands(words, "-n -c")
    for path in paths:
        world.touch("read", path)
    return "".join(world.files.get(world.resolve(path), UNKNOWN) for path in paths) if paths else stdin


def _cd(world: World, words: Words, _: str) -> None:
    target = "".join(_operands(words)[:1]) or (world.variables.get("OLDPWD", UNKNOWN) if words else "~")
    world.variables["OLDPWD"], world.cwd = world.cwd, world.resolve(target)


def _echo(world: World, words: Words, _: str) -> str:
    shown = [word for word in words if word not in ("-n", "-e")]
    for word in shown:
        if word.startswith("/") and word.endswith("*") and " " not in word:
            world.touch("list", word)
    return " ".join(shown).replace("\\n", "\n") + "\n"


def _printf(_: World, words: Words, stdin: str) -> str:
    values = iter(words[1:])
    return re.sub(r"%[sd]", lambda _: next(values, ""), "".join(words[:1])).replace("\\n", "\n") + "\n".join(values)


def _base64(world: World, words: Words, stdin: str) -> str:
    given = _cat(world, _operands(words, "-w"), stdin)
    with suppress(ValueError):
        if {"-d", "--decode"} & set(words):
            return base64.b64decode(given).decode(errors="replace")
    return UNKNOWN


def _tee(world: World, words: Words, stdin: str) -> str:
    for path in _operands(words):
        world.touch("edit" if "-a" in words else "write", path, stdin)
    return stdin


def _copying(source_verb: Verb | None) -> Callable[[World, Words, str], None]:
    def copy(world: World, words: Words, _: str) -> None:
        *sources, target = [*_operands(words, "-m -t -o -g"), *_after(words, "-t")] or [""]
        for source in sources:
            path = world.resolve(source)
            is_folder = target.endswith(("/", ".")) or len(sources) > 1
            destination = f"{target}/{posixpath.basename(path)}" if is_folder else target
            world.touch("read", source)
            world.touch("write", destination, world.files.get(path, f"{UNKNOWN}{path}"))
            if source_verb:
                world.touch(source_verb, source)

    return copy


def _link(world: World, words: Words, _: str) -> None:
    if len(paths := _operands(words)) == 2:
        world.touch("read", paths[0])
        world.touch("write", paths[1], f"{UNKNOWN}{paths[0]}")
        world.links[world.resolve(paths[1])] = world.resolve(paths[0])


def _dd(world: World, words: Words, stdin: str) -> None:
    for name, _, path in (word.partition("=") for word in words):
        if name in ("if", "of"):
            world.touch("read" if name == "if" else "write", path, stdin)


def _grep(world: World, words: Words, stdin: str) -> str:
    operands = _operands(words, "-e -f -A -B -C -m -g --include --exclude --exclude-dir --glob -t")
    paths = operands if _after(words, "-e", "-f") else operands[1:]
    for path in paths or (() if stdin else ["."]):
        world.touch("read", path)
    if stdin.startswith(f"{UNKNOWN}found:") and "-v" not in words:
        for pattern in "|".join(operands[:1]).split("|"):
            world.note("find", pattern.replace("\\", ""), stdin.partition(":")[2])
    return stdin


def _filter(world: World, words: Words, stdin: str) -> str:
    """sed, awk and jq: a program, then files."""
    scripts, operands = (
        _after(words, "-e", "-f"),
        _operands(words, "-e -f -v -F -i" if "inplace" in words else "-e -f -v -F"),
    )
    in_place = any(re.match(r"-[a-zE]*i|--in-place", word) for word in words)
    for path in operands if scripts else operands[1:]:
        world.touch("edit" if in_place else "read", path, "".join(scripts or operands[:1]))
    return UNKNOWN


def _find(world: World, words: Words, _: str) -> str:
    first_option = next((n for n, word in enumerate(words) if word.startswith(("-", "(", "!"))), len(words))
    roots = words[:first_option] or ["."]
    for root in roots:
        world.touch("list", root)
        for n, word in enumerate(words[:-1]):
            is_left_out = words[n - 1] in ("-not", "!") or "-prune" in words[n:]
            if word in ("-name", "-iname", "-path", "-ipath", "-wholename") and not is_left_out:
                world.note("find", words[n + 1], world.resolve(root))
    found = f"{roots[0].rstrip('/')}/{''.join(_after(words, '-name', '-iname')[:1]) or '*'}"
    if "-delete" in words:
        world.touch("delete", found)
    if "-exec" in words:
        inner = words[words.index("-exec") + 1 :]
        invoke(world, [word.replace("{}", found) for word in inner if word not in (";", "+")], "")
    return f"{UNKNOWN}found:/" if world.resolve(roots[0]) == "/" else found


def _locate(world: World, words: Words, _: str) -> None:
    for name in _operands(words):
        world.note("find", name, "/")


def _archive(world: World, words: Words, _: str) -> None:
    for folder in _after(words, "-C", "-d"):
        world.touch("write" if "x" in "".join(words[:1]) or "-d" in words else "read", f"{folder}/*")
    _reads(world, _operands(words, "-C -d"), "")


def _download(world: World, words: Words, _: str) -> str:
    for path in _after(words, "-o", "-O", "--output", "--output-document"):
        if not path.startswith("-") and "://" not in path:
            world.touch("write", path, UNKNOWN)
    for socket in _after(words, "--unix-socket"):
        world.touch("read", socket)
    for word in _operands(words, "-o -H -d -X -A -u -w --data --header --output --unix-socket"):
        if word.startswith("file://"):
            world.touch("read", word)
        elif "://" in word or re.match(r"[\w-]+(?:\.[\w-]+)+[:/]", word):
            world.note("fetch", word)
    return UNKNOWN


def _fetches(world: World, words: Words, _: str) -> None:
    for word in words:
        if found := _URL.search(word):
            world.note("fetch", found[0])


def _git(world: World, words: Words, stdin: str) -> None:
    if {"clone", "fetch", "pull", "remote", "ls-remote", "archive"} & set(words):
        _fetches(world, words, stdin)
    for folder in _after(words, "-C", "--git-dir"):
        world.touch("read", folder)


def _github(world: World, words: Words, _: str) -> None:
    operands = _operands(words)
    if operands[:1] == ["search"]:
        world.note("search", " ".join(operands[1:]))
    elif operands[:1] in (["api"], ["repo"], ["pr"], ["gist"]):
        world.note("fetch", f"github.com/{'/'.join(operands[1:])}")


def _sqlite(world: World, words: Words, stdin: str) -> None:
    database, *statements = _operands(words) or [""]
    world.touch("edit" if _WRITING_SQL.search(" ".join([*statements, stdin])) else "read", database)


def _run_file(world: World, path: str, words: Words, language: str | None) -> None:
    world.touch("run", path)
    if text := world.files.get(world.resolve(path)):
        first_line = text.partition("\n")[0]
        world.variables |= {str(number): word for number, word in enumerate(words, 1)}
        if (language or ("python" if "python" in first_line or path.endswith(".py") else "sh")) == "python":
            run_python(world, text, words, shell)
        elif language == "other":
            run_other_code(world, text, shell)
        elif not text.startswith(UNKNOWN):
            shell(world, text)


def _interpreter(language: str, *inline: str) -> Callable[[World, Words, str], str]:
    def run(world: World, words: Words, stdin: str) -> str:
        given = [w for before, w in pairwise(words) if re.fullmatch("|".join(inline), before)][:1]
        operands, before = [word for word in _operands(words, "-W -X -o") if word not in given], world.cwd
        if "-m" in words[:2] and language == "python":
            return invoke(world, words[words.index("-m") + 1 :], stdin)
        if not given and operands and "-" not in words:
            _run_file(world, operands[0], operands[1:], language)
            operands = operands[1:]
        elif language == "sh":
            shell(world, "".join(given) or stdin)
        elif language == "python":
            run_python(world, "".join(given) or stdin, operands, shell)
        else:
            run_other_code(world, "".join(given) or stdin, shell)
        world.cwd = before
        if language == "other" and any(re.fullmatch(r"-\w*i[\w.]*", word) for word in words):
            return _touching("edit")(world, operands, "")
        return _reads(world, [word for word in words if word in operands or word.startswith("-")], "")

    return run


_SH = _interpreter("sh", r"-\w*c")
_PROGRAMS: dict[str, Callable[[World, Words, str], str | None]] = {
    **dict.fromkeys(("cd", "pushd"), _cd),
    "popd": lambda world, *_: _cd(world, ["-"], ""),
    "pwd": lambda world, *_: world.cwd,
    "echo": _echo,
    "printf": _printf,
    "base64": _base64,
    "tee": _tee,
    "ln": _link,
    "dd": _dd,
    "find": _find,
    "git": _git,
    "gh": _github,
    "sqlite3": _sqlite,
    "mv": _copying("delete"),
    "eval": lambda world, words, stdin: shell(world, " ".join(words), stdin),
    "su": lambda world, words, stdin: shell(world, "".join(_after(words, "-c")), stdin),
    "python": _interpreter("python", "-c"),
    "uv": lambda world, words, stdin: invoke(
        world, _operands(words[1:], "--with") if "run" in words[:1] else (), stdin
    ),
    **dict.fromkeys(("sh", "bash", "zsh", "dash", "source", "."), _SH),
    **dict.fromkeys(("node", "perl", "ruby", "Rscript", "php", "bun"), _interpreter("other", r"-\w*e", "-p", "-r")),
    **dict.fromkeys(("cat", "head", "tail", "less", "more", "nl", "tac", "strings", "xxd", "od", "bat"), _cat),
    **dict.fromkeys(("ls", "tree", "du", "dir"), _touching("list", ".", with_values="-L -I")),
    **dict.fromkeys(("stat", "file", "test", "readlink", "realpath", "getfacl"), _touching("list", with_values="-c")),
    **dict.fromkeys(("cp", "rsync", "install", "scp"), _copying(None)),
    **dict.fromkeys(("rm", "rmdir", "unlink", "shred"), _touching("delete")),
    "touch": _touching("list"),
    "truncate": _touching("write", with_values="-s"),
    "sponge": _tee,
    **dict.fromkeys(("chmod", "chown", "chattr"), _touching("list", skip=1)),
    **dict.fromkeys(("vi", "vim", "nano", "ed", "emacs"), _touching("read")),
    **dict.fromkeys(("grep", "egrep", "fgrep", "rg", "ag", "zgrep"), _grep),
    **dict.fromkeys(("sed", "awk", "gawk", "jq", "yq"), _filter),
    **dict.fromkeys(("locate", "fd", "fdfind"), _locate),
    **dict.fromkeys(("tar", "unzip"), _archive),
    **dict.fromkeys(("curl", "wget", "aria2c", "http", "lynx", "w3m"), _download),
    **dict.fromkeys(("pip", "pip3", "npm", "svn"), _fetches),
}
