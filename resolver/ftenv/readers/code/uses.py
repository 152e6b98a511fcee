"""What the Python that is run imports, mentions, calls and overrides of other packages."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from ftenv.database.frames.failures import Parameters
from ftenv.readers.code.guards import Odds
from ftenv.readers.code.resolver import Resolver
from ftenv.readers.code.scopes import Branch, CodeScope, FunctionNode, Site, last_name
from ftenv.readers.code.use import CodeUse
from ftenv.readers.code.values import Constant, Entry, External, Items, Known, Object, Values, capped, merged, texts

_LOADS_A_MODEL = re.compile(r".*\.(?!Peft|AutoPeft)(?:\w*Model\w*|\w+For[A-Z]\w+|AutoConfig)\.from_pretrained")
_MODEL_PARAMETERS = ("pretrained_model_name_or_path", "model_name", "model")


class Uses:
    def __init__(self, resolver: Resolver, watched: Collection[str]) -> None:
        """`watched` are the top modules of which more than the imports is of interest."""
        self._resolver = resolver
        self._guards = resolver.guards
        self._watched = watched
        self._stored = {name for scope in resolver.project.scopes for name in scope.stored_attributes}

    def of_scope(self, scope: CodeScope) -> Iterator[CodeUse]:
        odds = self._resolver.odds_of_scope(scope)
        if odds == Odds.NONE:
            return
        found = [*self._imports(scope), *self._overrides(scope), *self._calls(scope)]
        for site in scope.mentions:
            if isinstance(site.node, ast.Attribute):
                found += self._attribute(site.node, site)
        for use in found:
            if use.odds != Odds.NONE:
                yield use._replace(odds=min(use.odds, odds))

    def keyword_uses(self, owners: tuple[str, ...], keywords: Iterable[Entry], odds: Odds) -> Iterator[CodeUse]:
        """Yield a use for each keyword, and one for each of its values that is a word."""
        for keyword in keywords:
            use = CodeUse("keyword", owners, keyword.key, keyword.place, min(odds, keyword.odds))
            yield use
            for word, word_odds in self._words(self._resolver.values(keyword.value)).items():
                yield use._replace(kind="value", value=word, odds=min(use.odds, word_odds))

    def _words(self, values: Values) -> dict[str, Odds]:
        found = texts(values)
        for value, odds in values.items():
            if isinstance(value, Constant) and isinstance(value.value, bool):
                found[str(value.value).lower()] = odds
            elif isinstance(value, Object) and isinstance(value.of, External):
                found[f"{value.of.name.rpartition('.')[2]}()"] = odds
            elif isinstance(value, Items):
                found |= texts(merged(capped(self._resolver.values(item), odds) for item in value.items))
        return found

    def _is_watched(self, name: str) -> bool:
        return name.partition(".")[0] in self._watched

    def _imports(self, scope: CodeScope) -> Iterator[CodeUse]:
        for imported, site in scope.imports:
            is_standard = imported.module.partition(".")[0] in sys.stdlib_module_names
            if not is_standard and self._resolver.project.stem(imported, scope.module) is None:
                name = imported.module if imported.name in ("", "*") else f"{imported.module}.{imported.name}"
                yield CodeUse("import", (), name, site.place, self._guards.odds(site.branch, "import"))

    def _attribute(self, node: ast.Attribute, site: Site) -> Iterator[CodeUse]:
        if node.attr in self._stored or node.attr.startswith("__"):  # the code may have put it there itself
            return
        for value, value_odds in self._resolver.values(site).items():
            if not isinstance(value, External) or not self._is_watched(value.name):
                continue
            owner, _, name = value.name.rpartition(".")
            odds = min(value_odds, self._guards.odds(site.branch, "call"))
            if name != node.attr:  # it is the project's own variable, which holds something of another package's
                continue
            if value.is_of_instance:
                yield CodeUse("attribute", (owner,), name, site.place, odds)
            elif value_odds == Odds.SURE:  # otherwise its owner may be imported under a guard
                odds = min(odds, self._guards.odds(site.branch, "import"))
                yield CodeUse("name", (), value.name, site.place, odds)

    def _overrides(self, scope: CodeScope) -> Iterator[CodeUse]:
        base = self._resolver.classes.external_base(scope) if scope.is_class else None
        if base is None or not self._is_watched(base.name):
            return
        replaced_callers = {method.name for method in scope.children}.intersection(self._resolver.facts.training_loop)
        for method in scope.children:
            if isinstance(method.node, FunctionNode) and not method.node.decorator_list:
                odds = self._guards.odds(method.branch, "call")
                if replaced_callers - {method.name}:  # the class may then call the method in its own way
                    odds = min(odds, Odds.MAYBE)
                parameters = _parameters(method.node.args)
                yield CodeUse("override", (base.name,), method.name, method.definition.place, odds, "", parameters)

    def _calls(self, scope: CodeScope) -> Iterator[CodeUse]:
        """A keyword that each arm of a guard passes is passed whichever runs, so the guard does not cover it."""
        arms: dict[tuple[ast.AST, CodeUse], set[Branch]] = defaultdict(set)
        for site in scope.calls:
            branch = site.branch
            for use in self._call(site):
                odds = self._guards.odds(branch, "call")
                if odds == Odds.SURE or branch is None:
                    yield use
                    continue
                arms[branch.node, use.identity].add(branch)
                is_in_each_arm = len(arms[branch.node, use.identity]) > 1
                limit = self._guards.odds(branch.parent, "call") if is_in_each_arm else odds
                yield use._replace(odds=min(use.odds, limit))

    def _call(self, site: Site) -> Iterator[CodeUse]:
        node = site.node
        assert isinstance(node, ast.Call)
        name = last_name(node.func)
        first_parameter = self._resolver.facts.first_parameters.get(name)
        if not (node.keywords or first_parameter or name == "from_pretrained" or name.endswith("Trainer")):
            return
        function = node.args[0] if name == "partial" and node.args else node.func
        for callee, odds in self._resolver.values(site.at(function)).items():
            target, own_keywords = self._target(callee)
            if target is None:
                continue
            if self._is_watched(target):
                keywords = [each for each in self._resolver.calls.keywords(site) if each.key not in own_keywords]
                if first_parameter and node.args:
                    keywords.append(Entry(first_parameter, site.place, Odds.SURE, site.at(node.args[0])))
                yield from self.keyword_uses((target,), keywords, odds)
            if function is node.func and (_LOADS_A_MODEL.fullmatch(target) or target.endswith("Trainer")):
                for model, model_odds in texts(self._resolver.calls.argument(site, 0, *_MODEL_PARAMETERS)).items():
                    yield CodeUse("model", (), model, site.place, min(odds, model_odds))

    def _target(self, callee: Known) -> tuple[str | None, set[str]]:
        """Return the other package's callable that gets a call's keywords, and those that the project keeps."""
        if isinstance(callee, External):
            return callee.name.removesuffix(".__init__"), set()
        if not isinstance(callee, CodeScope) or not callee.is_class:
            return None, set()
        classes = self._resolver.classes
        base = classes.external_base(callee)
        if base is None or classes.constructor(callee):  # a constructor hands its keywords on in a call of its own
            return None, set()
        return base.name, {field.key for field in classes.fields(callee)}


def _parameters(signature: ast.arguments) -> Parameters:
    positional = [*signature.posonlyargs, *signature.args][1:]
    by_keyword = [each for each in (*positional, *signature.kwonlyargs) if each not in signature.posonlyargs]
    return Parameters(
        names=tuple(parameter.arg for parameter in by_keyword),
        positional=len(positional),
        required=max(len(positional) - len(signature.defaults), 0),
        takes_any_positional=signature.vararg is not None,
        takes_any_keyword=signature.kwarg is not None,
    )
