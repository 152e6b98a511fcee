"""The function that each line of a file runs in, as a traceback names it."""

import ast

from ftenv.maintain.mine.outline import Definition, statements
from ftenv.maintain.mine.release import parse


def lines(source: bytes) -> list[tuple[str, str]]:
    """Each line's function and code. Blank lines, comments and the insides of plain strings have no code.

    No line has a function if this Python cannot parse the file.
    """
    texts = [line.decode(errors="replace").strip() for line in source.splitlines()]
    code = ["" if text.startswith("#") else text for text in texts]
    functions = [""] * len(code)

    def enter(name: str, body: list[ast.stmt]) -> None:
        # A definition's decorators and signature run in the scope around it, so only its body is its own.
        opening = min(each.lineno for each in (body[0], *getattr(body[0], "decorator_list", ())))
        _fill(functions, opening, body[-1].end_lineno, name)
        for node in statements(body):
            match node:
                case _ if isinstance(node, Definition | ast.ClassDef):
                    enter(node.name, node.body)
                case ast.Expr(ast.Constant(str())) | ast.Assign(value=ast.Constant(str())):
                    _fill(code, node.lineno + 1, node.end_lineno, "")

    if (tree := parse(source)) and tree.body:
        enter("<module>", tree.body)
    return list(zip(functions, code, strict=True))


def _fill(items: list[str], first: int, last: int | None, value: str) -> None:
    items[first - 1 : last] = [value] * len(items[first - 1 : last])
