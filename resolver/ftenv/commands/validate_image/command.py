"""The `smoke --image` command: validate an image that need not be ftenv's own."""

from ftenv.commands.validate_image.result import Validation
from ftenv.commands.validate_image.validator import Demands, Validator
from ftenv.core.reporter import Reporter
from ftenv.database.database import Database
from ftenv.system.containers.engine import DockerEngine, DockerImage
from ftenv.system.containers.names import checked_reference


def validate_image(
    name: str, demands: Demands, database: Database, reporter: Reporter
) -> tuple[DockerImage, Validation]:
    """Return the named image and its validation. The image is pulled if the engine lacks it."""
    reference = checked_reference(name, "--image")
    with DockerEngine() as engine, reporter.working("Validating"):
        image = engine.obtain(reference, reporter)
        validation = Validator(engine, image, database, reporter).validate(demands)
    return image, validation
