"""Asking an image what it holds."""

from pathlib import Path

from ftenv.commands.validate_image.contents import ImageContents, contents_of
from ftenv.core.reporter import Reporter
from ftenv.system.containers.apptainer import open_apptainer
from ftenv.system.containers.choice import open_engine
from ftenv.system.containers.job import EngineRunner
from ftenv.system.containers.names import checked_reference
from ftenv.system.containers.sif_job import SifRunner


def image_contents(name: str, reporter: Reporter) -> ImageContents:
    """The image is pulled if the engine lacks it."""
    reference = checked_reference(name, "the image")
    with open_engine() as engine:
        image = engine.obtain(reference, reporter)
        return contents_of(EngineRunner(engine, image), python=None)


def sif_contents(file: Path) -> ImageContents:
    with open_apptainer() as apptainer:
        return contents_of(SifRunner(apptainer, file, name=str(file)), python=None)
