"""Writes a command's output file, such as `etl report -o FILE`, whole or not at all."""

import os
import shutil
import tempfile
from pathlib import Path

from pipeline.errors import EtlError, because


def write_whole(path: Path, content: bytes) -> None:
    """If writing fails, as on a full disk, an earlier file stays as it was."""
    if path.exists() and not path.is_file():  # Such as /dev/stdout or a named pipe, which cannot be replaced.
        path.write_bytes(content)
        return
    target = path.resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=".etl-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise EtlError(
            f"{path} cannot be written{because(error)}: {error.strerror}. Nothing there was changed."
        ) from error
