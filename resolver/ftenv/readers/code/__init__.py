"""Reading what a project's code uses of other packages. Code is parsed, and never run.

From the bottom up:

- `files` finds and parses files, and `scopes` notes what each function binds and mentions.
- `layout` finds the file that an import means, and `project` reads those files.
- `lookup` finds what a name is bound to, and `guards` whether a line is sure to run.
- `resolver` and `calls` work out what an expression stands for, and `reach` which functions are run.
- `uses`, `arguments` and `launches` give the uses in Python, of argument parsers, and on command lines.
- `read` puts them together for a project, and `installed` for an installed package.
"""
