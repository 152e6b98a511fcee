"""What huggingface_hub has already downloaded. Its cache is only read."""

from pathlib import Path

from ftenv.system.hub.settings import hub_cache_folder


def cached_snapshot(hub_id: str) -> Path | None:
    """Return the folder of the model's main branch or, if only other revisions are there, of the latest download."""
    repository = hub_cache_folder() / f"models--{hub_id.replace('/', '--')}"
    main = repository / "refs/main"
    try:
        snapshots = {folder.name: folder for folder in (repository / "snapshots").iterdir()}
        if main.is_file():
            return snapshots.get(main.read_text(errors="replace").strip())
        return max(snapshots.values(), key=lambda folder: folder.stat().st_mtime, default=None)
    except OSError:  # it was never downloaded, or the cache is another user's
        return None
