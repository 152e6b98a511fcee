"""IPython's own translation of its syntax into Python, with every line kept at its number."""

from IPython.core.inputtransformer2 import TransformerManager, leading_empty_lines

# IPython would end a line at these, and Python does not.
_OTHER_LINE_ENDS = dict.fromkeys(map(ord, "\v\f\x1c\x1d\x1e\x85\u2028\u2029"), " ")


class _LineKeepingTransformer(TransformerManager):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.cleanup_transforms.remove(leading_empty_lines)

    def do_one_token_transform(self, lines: list[str]) -> tuple[bool, list[str]]:
        """Translate the first magic. IPython joins its continuation lines, so put empty ones in their place."""
        changed, translated = super().do_one_token_transform(lines)  # type: ignore[no-untyped-call]
        lost = len(lines) - len(translated)
        for index, line in enumerate(translated):
            if line != lines[index]:
                after = index + 1
                return changed, translated[:after] + ["\n"] * lost + translated[after:]
        return changed, translated


def to_python(cell: str) -> str:
    """Return the cell with its magics and shell lines as calls on `get_ipython()`. Nothing is run."""
    return _LineKeepingTransformer().transform_cell(cell.translate(_OTHER_LINE_ENDS))
