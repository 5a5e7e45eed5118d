"""Writing a file so that nothing is lost."""

import secrets
from pathlib import Path

from receiptstats.errors import ReceiptsError


def write_whole(path: str | Path, text: str, *, overwrite: bool) -> None:
    """Write all of `text` or none of it. An existing file is replaced only with `overwrite`."""
    target = Path(path).resolve()
    if target.exists() and not (overwrite and target.is_file()):
        raise ReceiptsError(
            f"{path} already exists. Choose another name, or replace the file with "
            "overwrite=True (--overwrite on the command line)."
        )
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    try:
        draft.write_text(text, encoding="utf-8", newline="")
        if target.exists():
            draft.chmod(target.stat().st_mode)  # A private file stays private.
        draft.replace(target)
    except OSError as error:
        raise ReceiptsError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)
