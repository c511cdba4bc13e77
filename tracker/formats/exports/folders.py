"""A folder of outputs that appears whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield an empty draft that takes the place of the folder `path` if the block ends well."""
    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        draft = Path(scratch, "new")
        draft.mkdir()
        yield draft
        if path.exists():
            path.rename(Path(scratch, "old"))
        draft.rename(path)
