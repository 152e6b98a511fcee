"""The function that each line of a file runs in, as a traceback names it."""

import ast

from ftenv.maintain.mine.syntax import DefinitionNode, parse, statements


def read_lines(source: bytes) -> list[tuple[str, str]]:
    """Return each line's function and code. Blank lines, comments and the insides of plain strings have no code.

    No line has a function if this Python cannot parse the file.
    """
    code = [_code_of(line) for line in source.splitlines()]
    functions = [""] * len(code)

    def read_scope(name: str, body: list[ast.stmt]) -> None:
        # A definition's decorators and signature run in the scope around it, so only its body is its own.
        _fill(functions, _first_line(body[0]), body[-1].end_lineno, name)
        for node in statements(body):
            if isinstance(node, DefinitionNode):
                read_scope(node.name, node.body)
            elif _is_plain_string(node):
                _fill(code, node.lineno + 1, node.end_lineno, "")

    tree = parse(source)
    if tree is not None and tree.body:
        read_scope("<module>", tree.body)
    return list(zip(functions, code, strict=True))


def _code_of(line: bytes) -> str:
    text = line.decode(errors="replace").strip()
    return "" if text.startswith("#") else text


def _first_line(node: ast.stmt) -> int:
    """Return the line on which a statement starts, counting its decorators."""
    if isinstance(node, DefinitionNode) and node.decorator_list:
        return node.decorator_list[0].lineno
    return node.lineno


def _is_plain_string(node: ast.stmt) -> bool:
    """Return whether the statement is a docstring, or assigns a constant string."""
    if not isinstance(node, ast.Expr | ast.Assign):
        return False
    return isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def _fill(items: list[str], first: int, last: int | None, value: str) -> None:
    """Set the items of the lines `first` to `last`, which count from 1."""
    lines = slice(first - 1, last)
    items[lines] = [value] * len(items[lines])
