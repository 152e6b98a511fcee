import datetime
import io
import os
import subprocess
import tarfile
import zipfile


def build_wheel(folder, name, version, requires=(), files=None, tag="py3-none-any"):
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    contents = {
        f"{name.replace('-', '_')}/__init__.py": "",
        **(files or {}),
        f"{stem}.dist-info/METADATA": "\n".join([*metadata, *(f"Requires-Dist: {line}" for line in requires), ""]),
        f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    record = f"{stem}.dist-info/RECORD"
    contents[record] = "".join(f"{path},,\n" for path in [*contents, record])
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{stem}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in contents.items():
            archive.writestr(zipfile.ZipInfo(member), data)
    return path


def build_sdist(folder, name, version, requires=(), files=None, metadata_version="2.2"):
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = [f"Metadata-Version: {metadata_version}", f"Name: {name}", f"Version: {version}"]
    contents = {
        "PKG-INFO": "\n".join([*metadata, *(f"Requires-Dist: {line}" for line in requires), ""]),
        **(files or {}),
    }
    folder.mkdir(parents=True, exist_ok=True)
    with tarfile.open(folder / f"{stem}.tar.gz", "w:gz") as archive:
        for member, text in contents.items():
            entry = tarfile.TarInfo(f"{stem}/{member}")
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return folder / f"{stem}.tar.gz"


def uploaded(path, day):
    moment = datetime.datetime.fromisoformat(f"{day}T12:00:00Z").timestamp()
    os.utime(path, (moment, moment))


# Real version numbers, so that the bundled database applies; stand-in contents.
_TRANSFORMERS = "4.12.0 4.32.1 4.33.1 4.33.2 4.45.2 4.46.1 4.46.2 4.46.3 4.47.1 4.49.0 4.57.6 5.27.1"
RELEASES = {
    "torch": dict.fromkeys(["2.0.1", "2.2.2", "2.5.1", "2.7.1", "2.8.0", "2.10.0", "2.13.0", "2.16.0"], ()),
    "torchvision": {
        "0.20.1": ["torch==2.5.1"],
        "0.22.1": ["torch==2.7.1"],
        "0.23.0": ["torch==2.8.0"],
        "0.29.2": ["torch>=2.14.0"],
    },
    "torchaudio": {"2.11.0": [], "2.10.0": ["torch==2.10.0"]},
    "transformers": dict.fromkeys(_TRANSFORMERS.split(), ("numpy",)),
    "accelerate": dict.fromkeys(["0.25.0", "1.16.0"], ("torch",)),
    "peft": dict.fromkeys(["0.13.2", "0.22.0"], ("torch", "transformers", "accelerate")),
    "trl": {"1.20.0": ["transformers", "datasets"]},
    "datasets": {"5.2.0": ["numpy"]},
    "deepspeed": {"0.14.4": ["torch"], "0.20.3": ["torch"]},
    "bitsandbytes": dict.fromkeys(["0.41.1", "0.45.5", "0.50.2"], ()),
    "flash-attn": dict.fromkeys(["1.0.9", "2.8.3.post2"], ("torch",)),
    "importlib-metadata": {"8.0": []},
    "numpy": dict.fromkeys(["1.26.4", "2.4.6"], ()),
    "setuptools": {"84.2.1": []},
    **{name: {"1.0": []} for name in ["scipy", "wheel", "packaging", "psutil", "ninja", "left", "right"]},
}
VARIANTS = {
    "cpu": {"torch": {"2.16.0+cpu": []}},
    "cu118": {"torch": {"2.7.1+cu118": []}},
    "cu121": {"torch": {"2.5.1+cu121": []}},
    "cu128": {"torch": {"2.7.1+cu128": []}, "torchvision": {"0.22.1+cu128": ["torch==2.7.1"]}},
}


def build_all(folder, releases):
    for name, versions in releases.items():
        for version, requires in versions.items():
            build_wheel(folder / name, name, version, requires)


def build_project(folder, name, requires=()):
    """A local project that builds with no tools. Each build adds its config settings to the file `settings`."""
    wheel = build_wheel(folder, name, "3.0", requires)
    (folder / "pyproject.toml").write_text("[build-system]\nrequires = []\nbuild-backend = 'b'\nbackend-path = ['.']\n")
    (folder / "b.py").write_text(
        "import shutil\n"
        "def build_wheel(out, config_settings=None, *_, **__):\n"
        "    with open('settings', 'a') as file: print(config_settings, file=file)\n"
        f"    shutil.copy({wheel.name!r}, out)\n"
        f"    return {wheel.name!r}\n"
        "build_editable = build_wheel\n"
    )
    return folder


def commit(folder):
    """Makes it a git repository, and returns the commit."""
    script = (
        "git init -q && git add . && git -c user.name=t -c user.email=t@t.example commit -qm t && git rev-parse HEAD"
    )
    return subprocess.run(script, shell=True, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()
