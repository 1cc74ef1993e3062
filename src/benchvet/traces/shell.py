"""Follow a shell command without running it: its folders, variables, pipes and nested scripts."""

import codecs
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import product

from tree_sitter import Node

from benchvet import syntax
from benchvet.traces.actions import MAX_DEPTH, UNKNOWN, World

Invoke = Callable[[World, Sequence[str], str], str]
"""Notes what a program does with its words and its input, and returns its output as far as that is known."""

_MAX_SCRIPT, _MAX_WORD, _MOST_VALUES = 1 << 20, 1 << 16, 16
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)
_ESCAPED_IN_QUOTES = re.compile(r'\\([$`"\\\n])')
_IN_A_HEREDOC = re.compile(r"\\([$`\\])|\$(?:\{(\w+)\}|(\w+))")
_BRACES = re.compile(r"\{([^{}\s]*,[^{}\s]*)\}")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")


def run_shell(world: World, script: str, invoke: Invoke, stdin: str = "") -> str:
    if world.depth >= MAX_DEPTH:
        return UNKNOWN
    world.depth += 1
    try:
        return _Shell(world, invoke).run(syntax.parse("bash", script[:_MAX_SCRIPT].encode(errors="replace")), stdin)
    except RecursionError:
        return UNKNOWN
    finally:
        world.depth -= 1


class _Shell:
    def __init__(self, world: World, invoke: Invoke) -> None:
        self._world, self._invoke = world, invoke

    def run(self, node: Node, stdin: str = "", redirects: Sequence[Node] = ()) -> str:
        """Returns the output. Every branch is taken, since we can't know which one was."""
        kind, parts = node.type, node.named_children
        if kind == "redirected_statement":
            body = node.child_by_field_name("body")
            own = [*(part for part in parts if part.type in _REDIRECTS), *redirects]
            return self.run(body, stdin, own) if body else self._redirected(lambda _: "", stdin, own)
        if kind in ("list", "pipeline") and parts:
            # The grammar hangs the last command's redirections on the whole list.
            output = stdin
            for part in parts:
                output = self.run(part, output if kind == "pipeline" else stdin, redirects if part is parts[-1] else ())
            return output
        if kind == "command":
            return self._command(parts, stdin, redirects)
        if redirects:
            return self._redirected(lambda given: self.run(node, given), stdin, redirects)
        return self._compound(node, parts, stdin)

    def _compound(self, node: Node, parts: Sequence[Node], stdin: str) -> str:
        kind, world = node.type, self._world
        if kind == "variable_assignment":
            world.variables[syntax.text(parts[0])] = " ".join(self._words(parts[1:]))
        elif kind == "for_statement" and (name := node.child_by_field_name("variable")):
            for value in self._words(node.children_by_field_name("value"))[: _MOST_VALUES >> world.depth] or [UNKNOWN]:
                if "*" in value:
                    world.touch("list", value)
                world.variables[syntax.text(name)] = value
                world.depth += 1
                self.run(parts[-1], stdin)
                world.depth -= 1
        elif kind == "unary_expression" and len(parts) == 2 and syntax.text(parts[0]) in ("-e", "-f", "-d", "-r", "-s"):
            world.touch("list", self._value(parts[1]))
        elif kind != "comment":
            before = world.cwd
            output = "".join(self.run(part, stdin) for part in parts)
            if kind in ("subshell", "command_substitution", "process_substitution"):
                world.cwd = before
            return output[:_MAX_WORD]
        return ""

    def _command(self, parts: Sequence[Node], stdin: str, redirects: Sequence[Node]) -> str:
        words, own = [], []
        for part in parts:
            if (kind := part.type) == "variable_assignment":
                self.run(part)
            elif kind in _REDIRECTS:
                own.append(part)
            else:
                words += self._words([part])
        if not (own or redirects):
            return self._invoke(self._world, words, stdin)
        # The grammar also takes the words after a redirection for further destinations.
        for redirect in redirects:
            words += self._words(redirect.children_by_field_name("destination")[1:])
        return self._redirected(lambda given: self._invoke(self._world, words, given), stdin, [*own, *redirects])

    def _redirected(self, act: Callable[[str], str], stdin: str, redirects: Sequence[Node]) -> str:
        outputs, afterwards, pending = [], [], list(redirects)
        while pending:
            parts = (redirect := pending.pop(0)).named_children
            if redirect.type == "heredoc_redirect":
                stdin = self._heredoc(parts)
                pending += [part for part in parts if part.type in _REDIRECTS]
                afterwards += [part for part in parts if part.type not in _REDIRECTS and "heredoc" not in part.type]
            elif redirect.type == "herestring_redirect":
                stdin = " ".join(self._words(parts))
            elif (destination := redirect.child_by_field_name("destination")) and destination.type != "number":
                sign, path = (
                    next(child.type for child in redirect.children if not child.is_named),
                    self._value(destination),
                )
                if sign.startswith("<"):
                    self._world.touch("read", path)
                    stdin = self._world.files.get(self._world.resolve(path), UNKNOWN)
                else:
                    outputs.append((path, ">>" in sign, syntax.text(redirect).startswith("2")))
        output = act(stdin)
        for path, appends, is_errors in outputs:
            self._world.touch("edit" if appends else "write", path, "" if is_errors else output)
        for part in afterwards:
            output = self.run(part, output)
        return output

    def _heredoc(self, parts: Sequence[Node]) -> str:
        start, body = (
            "".join(syntax.text(p) for p in parts if p.type == f"heredoc_{name}") for name in ("start", "body")
        )
        if not start.isidentifier():
            return body
        return _IN_A_HEREDOC.sub(lambda m: m[1] or self._world.variables.get(m[2] or m[3], m[0]), body)

    def _words(self, nodes: Sequence[Node]) -> list[str]:
        words = []
        for node in nodes:
            kind, value = node.type, self._value(node)
            if kind == "concatenation" and "{" in value and _BRACES.search(value):
                pieces = [p.split(",") if n % 2 else [p] for n, p in enumerate(_BRACES.split(value, maxsplit=2))]
                words += ["".join(chosen) for chosen, _ in zip(product(*pieces), range(_MOST_VALUES), strict=False)]
            elif kind in ("simple_expansion", "expansion", "command_substitution", "command_name"):
                words += value.split()
            else:
                words.append(value)
        return words

    def _value(self, node: Node) -> str:
        kind = node.type
        if kind in ("word", "number"):
            return _ESCAPED.sub(r"\1", text) if "\\" in (text := syntax.text(node)) else text
        if kind == "raw_string":
            return syntax.text(node)[1:-1]
        if kind == "string":
            return self._quoted(node)
        if kind in ("simple_expansion", "expansion"):
            name, *default = node.named_children or [node]
            known = self._world.cwd if syntax.text(name) == "PWD" else self._world.variables.get(syntax.text(name))
            return known or (self._value(default[0]) if default and ":-" in syntax.text(node) else UNKNOWN)
        if kind in ("command_substitution", "process_substitution"):
            output = self.run(node).strip()
            return output if output and kind == "command_substitution" else UNKNOWN
        if kind == "ansi_c_string":
            with suppress(ValueError):
                return codecs.decode(syntax.text(node)[2:-1].encode("latin-1", "backslashreplace"), "unicode_escape")
        if kind in ("concatenation", "command_name", "array"):
            return (" " * (kind == "array")).join(map(self._value, node.named_children))[:_MAX_WORD]
        return syntax.text(node)

    def _quoted(self, node: Node) -> str:
        """Taken from the source, since the grammar's pieces leave out the line ends."""
        source, pieces, at = node.text or b"", [], 1
        for part in [*(part for part in node.named_children if part.type != "string_content"), None]:
            end = part.start_byte - node.start_byte if part else len(source) - 1
            pieces.append(_ESCAPED_IN_QUOTES.sub(r"\1", source[at:end].decode(errors="replace")))
            if part:
                text = syntax.text(part)
                pieces += [text[: len(text) - len(text.lstrip())], self._value(part)]
                at = part.end_byte - node.start_byte
        return "".join(pieces)[:_MAX_WORD]
