"""The miner of contracts and frames. It reads released wheels and sdists, and never runs them.

From the bottom up:

- `archive` fetches a release's files, and `release` parses them on demand.
- `outline` reads what one module defines, and `uses` what it uses.
- `names`, `classes` and `signatures` look a name, a method or a keyword up in one release.
- `guards` turns a version check into a condition on what is installed.
- `reach` walks one release from its entry points, and collects what it needs.
- `miner` puts a `survey` to every release. `link` finds each need's `breakage`, and gathers them in a `contract_set`.
- `extract` reads one release for `matrices/frames/`: its `lines`, each module's `listing`, each callable's `keywords`,
  and each class's `members` and `overridden` methods. `definitions` serves those with `bindings` and `bodies`.
"""
