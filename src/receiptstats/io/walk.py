"""The files under the paths that the caller gave, those in archives included."""

import io
import os
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from receiptstats.errors import ReceiptsError, did_you_mean
from receiptstats.io.sources import Source, check_size, on_disk, reading, zipfile

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
FORMAT_OF_SUFFIX = {
    ".eval": "inspect",
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".pq": "parquet",
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "xlsx"),
}
_ARCHIVES = (".tar", ".tgz", ".zip")
# An agent can leave any file in these folders of a Harbor trial, logs and tables included.
_TRIAL_FILES = frozenset({"result", "trial"})
_TRIAL_FOLDERS = frozenset({"agent", "user-agent", "verifier", "artifacts", "steps"})


def find(paths: Iterable[str | os.PathLike[str]], encoding: str, stack: ExitStack) -> list[Source]:
    """The files that may be logs or tables, each once. Archives stay open until `stack` closes."""
    found: dict[Path, Source] = {}
    for given in paths:
        path = Path(os.path.abspath(Path(given).expanduser()))  # noqa: PTH100 (keeps links' names)
        with reading(given):
            if not path.exists():
                others = os.listdir(path.parent) if path.parent.is_dir() else []  # noqa: PTH208
                raise ReceiptsError(
                    f"There is no file or folder {given}.{did_you_mean(path.name, others)}"
                )
            if path.is_dir():
                files = _candidates(list(_folder(path, encoding, ())))
            else:
                files = [on_disk(path, encoding, named=True)]
        for file in files:
            for source in _members(file, stack) if file.suffix in _ARCHIVES else [file]:
                if source.named or source.path not in found:
                    found[source.path] = source
    return list(found.values())


def _folder(folder: Path, encoding: str, above: tuple[Path, ...]) -> Iterator[Source]:
    """`above` holds the targets of the links that led here, so that a loop of links ends."""
    with reading(folder), os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if _is_hidden(entry.name):
            continue
        path = folder / entry.name
        if not entry.is_dir():
            if entry.is_file() or entry.is_symlink():  # A broken link fails when it is read.
                size = entry.stat().st_size if entry.is_file() else 0
                yield Source(path, partial(io.FileIO, entry.path), size, encoding, named=False)
        elif not entry.is_symlink():
            yield from _folder(path, encoding, above)
        elif (target := path.resolve()) not in above and not folder.resolve().is_relative_to(
            target
        ):
            yield from _folder(path, encoding, (*above, target))


def _members(archive: Source, stack: ExitStack) -> list[Source]:
    """An archive's files in stored order, the only order that is quick in a compressed tar."""
    listed: list[tuple[str, Any, int]] = []
    stream = stack.enter_context(archive.open())
    with reading(archive):
        if archive.suffix == ".zip":
            zipped = stack.enter_context(zipfile.ZipFile(stream))
            for info in zipped.infolist():
                if info.flag_bits & 1:
                    raise ReceiptsError(f"{archive} is encrypted. Unpack it, and read the folder.")
                if not info.is_dir():
                    listed.append((info.filename, partial(zipped.open, info), info.file_size))
        else:
            tar = stack.enter_context(tarfile.open(fileobj=stream))  # noqa: SIM115
            for member in tar:
                check_size(f"{member.name} in {archive}", member.size)
                if member.isfile() or member.islnk():
                    listed.append((member.name, partial(tar.extractfile, member), member.size))
    sources = {}
    for name, opener, size in listed:
        parts = [part for part in PurePosixPath(name).parts if part not in ("/", "..")]
        if not any(map(_is_hidden, parts)):
            path = archive.path.joinpath(*parts)
            sources[path] = Source(path, opener, size, archive.encoding, named=False)
    members = _candidates(list(sources.values()))
    for source in members:
        if source.suffix in _ARCHIVES:
            raise ReceiptsError(f"{source} is an archive in an archive. Unpack the outer one.")
    return members


def _candidates(sources: list[Source]) -> list[Source]:
    trials = {source.path.parts[:-1] for source in sources if source.stem in _TRIAL_FILES}
    suffixes = {*JSON_SUFFIXES, *FORMAT_OF_SUFFIX, *_ARCHIVES}
    return [s for s in sources if s.suffix in suffixes and not _is_left_by_agent(s, trials)]


def _is_left_by_agent(source: Source, trials: set[tuple[str, ...]]) -> bool:
    parts = source.path.parts
    if _TRIAL_FOLDERS.isdisjoint(parts):
        return False
    for at, part in enumerate(parts[:-1]):
        if part in _TRIAL_FOLDERS and parts[:at] in trials:
            below = parts[at + 2 : -1] if part == "steps" else parts[at:-1]
            return not (below == ("agent",) and source.stem.startswith("trajectory"))
    return False


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "node_modules")
