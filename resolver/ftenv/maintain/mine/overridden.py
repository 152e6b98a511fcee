"""How a package calls the methods that a user's subclass may override."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence

from ftenv.database.frames.calls import CallShape
from ftenv.maintain.mine.bodies import CallSite, FunctionBody
from ftenv.maintain.mine.definitions import Lineage, own_classes


def calls_on_self(ancestors: Lineage, entries: Sequence[Sequence[str]]) -> dict[str, set[str]]:
    """Return the calls of each method. `entries` is as in scope.toml: the first group to reach a method counts."""
    calls: dict[str, set[str]] = {}
    for position, group in enumerate(entries):
        later = {entry for other in entries[position + 1 :] for entry in other}
        reached = defaultdict(set)
        for path in _paths(ancestors, group, later):
            for method, shape in _calls_from(ancestors, path):
                reached[method].add(str(shape))
        calls = reached | calls
    assigned = {name for ancestor in own_classes(ancestors) for name in ancestor.body.attributes}
    return {method: shapes for method, shapes in calls.items() if method not in assigned or _bodies(ancestors, method)}


def dispatched_calls(ancestors: Lineage, dispatcher: str) -> dict[str, set[str]]:
    """Return the calls that a class makes on others by `self.dispatcher("method", ...)`, which uses `getattr`."""
    bodies = _bodies(ancestors, dispatcher)
    relays = [call for body in bodies for call in body.calls if call.target == "getattr" and call.is_unpacked]
    if len(relays) != 1:
        return {}
    relay = relays[0]
    calls = defaultdict(set)
    for ancestor in own_classes(ancestors):
        for body in ancestor.body.methods.values():
            for call in body.calls:
                if call.target == f"self.{dispatcher}" and call.label:
                    keywords = tuple(sorted({*relay.keywords, *call.keywords}))
                    calls[call.label].add(str(CallShape((dispatcher,), relay.positional, keywords)))
    return dict(calls)


def _bodies(ancestors: Lineage, method: str) -> list[FunctionBody]:
    """Return the definitions that run when the method is called: the nearest, and those that `super()` reaches."""
    bodies = []
    for ancestor in own_classes(ancestors):
        body = ancestor.body.methods.get(method)
        if body is None:
            continue
        bodies.append(body)
        if all(call.target != f"super.{method}" for call in body.calls):
            break
    return bodies


def _paths(ancestors: Lineage, entries: Sequence[str], avoided: Collection[str]) -> Iterator[tuple[str, ...]]:
    """Yield the shortest chain of methods from an entry to each method that can be reached."""
    seen = {*entries, *avoided}
    queue = deque[tuple[str, ...]]((entry,) for entry in entries)
    while queue:
        path = queue.popleft()
        yield path
        for body in _bodies(ancestors, path[-1]):
            for name in body.reads:
                if name not in seen:
                    seen.add(name)
                    queue.append((*path, name))


def _calls_from(ancestors: Lineage, path: tuple[str, ...]) -> Iterator[tuple[str, CallShape]]:
    """Yield the calls of the last method in `path`, for each callee whose arguments can all be seen."""
    calls = defaultdict[str, list[CallSite]](list)
    for body in _bodies(ancestors, path[-1]):
        for call in body.calls:
            if not call.target.startswith("self."):
                continue
            callee = call.target.removeprefix("self.")
            calls[callee].append(call)
            for parameter, handed in call.handed:
                for receiver in _bodies(ancestors, callee):
                    calls[handed] += [inner for inner in receiver.calls if inner.target == parameter]

    for method, made in calls.items():
        if method not in path and not any(call.is_unpacked for call in made):
            for call in made:
                yield method, CallShape(path, call.positional, call.keywords)
