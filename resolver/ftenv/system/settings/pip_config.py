"""pip's configuration files and PIP_* variables, read in the order that pip documents.

pip has no public reader, and `pip config list` takes a quarter of a second.
"""

import configparser
import locale
import os
import sys
from collections import defaultdict
from pathlib import Path

import platformdirs

from ftenv.core.errors import InputError

_FILE_NAME = "pip.ini" if sys.platform == "win32" else "pip.conf"


def pip_install_options() -> dict[str, str]:
    """Return the options that `pip install` takes from its settings, by their long names, such as `index-url`.

    A variable wins over the `[install]` section, and that over `[global]`, whichever files they are in.
    An empty value unsets what a weaker file says in the same section, and lets a weaker section through.
    """
    sections: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for path in _config_files():
        parser = _read_file(path)
        for section in parser.sections():
            sections[section].update(parser.items(section))

    options = {}
    for source in (sections["global"], sections["install"], _variables()):
        for name, value in source.items():
            if value:
                options[name] = value
    return options


def _option_name(key: str) -> str:
    """Return `index-url` for any of `INDEX_URL`, `index_url` and `--index-url`."""
    return key.lower().replace("_", "-").removeprefix("--")


def _variables() -> dict[str, str]:
    options = {}
    for name, value in os.environ.items():
        if name.startswith("PIP_"):
            options[_option_name(name.removeprefix("PIP_"))] = value
    return options


def _config_files() -> list[Path]:
    """Return the files that pip looks for, the weakest first: global, user, site, and PIP_CONFIG_FILE."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []

    folders = _global_folders()
    # A chosen file that exists takes the place of the user's files.
    if not (chosen and os.path.exists(chosen)):  # noqa: PTH110 - Path.exists raises without permission
        folders += _user_folders()
    folders.append(Path(sys.prefix))

    files = [folder / _FILE_NAME for folder in folders]
    if chosen:
        files.append(Path(chosen))
    return files


def _global_folders() -> list[Path]:
    if sys.platform == "darwin":
        joined = platformdirs.site_data_dir("pip", appauthor=False, multipath=True)
    else:
        joined = platformdirs.site_config_dir("pip", appauthor=False, multipath=True)
    folders = [Path(folder) for folder in joined.split(os.pathsep)]
    if sys.platform not in ("darwin", "win32"):
        folders.append(Path("/etc"))
    return folders


def _user_folders() -> list[Path]:
    """Return the legacy folder, then the current one. A user without a home may have neither."""
    folders = []
    for find_folder in (_legacy_user_folder, _current_user_folder):
        try:
            folders.append(find_folder())
        except RuntimeError:
            continue
    return folders


def _legacy_user_folder() -> Path:
    name = "pip" if sys.platform == "win32" else ".pip"
    return Path.home() / name


def _current_user_folder() -> Path:
    if sys.platform == "darwin":
        native = platformdirs.user_data_path("pip", appauthor=False)
        return native if native.is_dir() else Path.home() / ".config/pip"
    return platformdirs.user_config_path("pip", appauthor=False, roaming=True)


class _Parser(configparser.RawConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return _option_name(optionstr)


def _read_file(path: Path) -> _Parser:
    """Parse one file. As in pip, one that cannot be opened counts as empty, and a malformed one is an error."""
    parser = _Parser()
    encoding = locale.getpreferredencoding(do_setlocale=False)
    try:
        parser.read(str(path), encoding=encoding)
    except UnicodeDecodeError:
        raise _unreadable(f"contains invalid {encoding} characters in {path}.") from None
    except configparser.Error as error:
        raise _unreadable(f"could not be loaded.\n{error}\n") from None
    return parser


def _unreadable(reason: str) -> InputError:
    return InputError(f"pip's settings cannot be read: Configuration file {reason}")
