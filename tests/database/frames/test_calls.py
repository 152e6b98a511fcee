import pytest

from ftenv.database.frames.calls import CallShape, Parameters


def takes(names, *, required=0, positional=None, rest=False, options=False):
    names = tuple(names.split())
    return Parameters(names, len(names) if positional is None else positional, required, rest, options)


@pytest.mark.parametrize(
    ("call", "parameters", "fits"),
    [
        ("train(2)", takes("model inputs", required=2), True),
        ("train(3)", takes("model inputs"), False),
        ("train(3)", takes("model inputs", rest=True), True),
        ("train(3)", takes("model inputs count", positional=2), False),
        ("train(2,count)", takes("model inputs"), False),
        ("train(2,count)", takes("model inputs", rest=True), False),
        ("train(2,count)", takes("model inputs", options=True), True),
        ("train(2,count)", takes("model inputs count", required=3), True),
        ("train(2)", takes("model inputs count", required=3), False),
        ("train(2,inputs)", takes("model inputs", options=True), False),
    ],
)
def test_fits(call, parameters, fits):
    assert CallShape.parse(call).fits(parameters) is fits


def test_spelling():
    shape = CallShape(("train", "step"), 2, ("count", "scale"))
    assert str(shape) == "train>step(2,count,scale)"
    assert CallShape.parse(str(shape)) == shape
    assert CallShape.parse("train>(two)") is None
