"""The functions that whenabouts.toml calls."""

import tarfile
from pathlib import Path

from whenabouts import Run, Skip

HERE = Path(__file__).parent
BACKUPS = HERE / "backups"


def back_up(run: Run, folder: str, keep: int) -> None:
    source = (HERE / folder).resolve()
    BACKUPS.mkdir(exist_ok=True)
    # Named after the slot, so a retry replaces its own archive and adds no second one.
    archive = BACKUPS / f"{run.slot:%Y%m%dT%H%M%SZ}.tar.gz"
    unfinished = archive.with_suffix(".part")
    with tarfile.open(unfinished, "w:gz") as tar:
        tar.add(source, arcname=source.name)
    unfinished.replace(archive)
    for old in archives()[:-keep]:
        old.unlink()


def verify_newest() -> None:
    found = archives()
    if not found:
        raise Skip("there is no backup yet")
    with tarfile.open(found[-1]) as tar:
        for member in tar:
            if content := tar.extractfile(member):
                content.read()


def archives() -> list[Path]:
    return sorted(BACKUPS.glob("*.tar.gz"))
