"""Docker's failures, as ftenv's."""

from collections.abc import Iterator
from contextlib import contextmanager

from docker.errors import APIError, DockerException
from requests import RequestException
from urllib3.exceptions import HTTPError

from ftenv.core.errors import FtenvError, UnreachableError
from ftenv.core.secrets.text import scrub


def full_disk(message: str) -> FtenvError | None:
    if "no space left on device" not in message.lower():
        return None
    return FtenvError(
        "Docker's disk is full. A CUDA build of torch takes about 6 GB, or 15 when its wheels are fetched here; "
        "`docker system df` shows what holds the space, and `docker system prune` frees what is unused."
    )


def explanation(error: APIError) -> str:
    return scrub(str(error.explanation or error))


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise full_disk(explanation(error)) or FtenvError(f"Docker refused: {explanation(error)}") from None
    except (DockerException, RequestException, HTTPError) as error:  # the last from a stream that is cut off
        if "Credentials store error" in str(error):
            raise UnreachableError(
                f"the credential helper that Docker's config.json names has failed: {scrub(str(error))}"
            ) from None
        if "Permission denied" in str(error):
            raise UnreachableError(
                "you may not use the Docker engine. Join the docker group (sudo usermod -aG docker $USER) "
                "and log in again, or use rootless Docker."
            ) from None
        raise UnreachableError(
            "the Docker engine does not answer. Start it (sudo systemctl start docker), or point DOCKER_HOST at one. "
            f"`ftenv build --dockerfile-only` needs none.\nDocker's client says: {scrub(str(error))}"
        ) from None
