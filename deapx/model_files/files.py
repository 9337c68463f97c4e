"""The file around a model: its header and its checksum."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from deap import gp

from deapx import __version__
from deapx.checks import check_bytes
from deapx.model_files.format1 import upgrade
from deapx.model_files.records import decode_model, encode_model
from deapx.writing import write_whole

FORMAT_VERSION = 2
MAX_BYTES = 256 * 2**20
_FORMAT = "deapx model"
PathLike = str | os.PathLike[str]


def save(
    model: Any,
    path: PathLike,
    *,
    pset: gp.PrimitiveSetTyped | None = None,
    notes: dict[str, Any] | None = None,
    force: bool = False,
) -> None:
    """Write a fitted deapx estimator, or a tree, as JSON. A failure leaves any old file whole.

    Code cannot be saved: a primitive that is not compiled or a learner of your own is a ValueError,
    and a hook such as ``configure`` is left out with a warning. Use pickle or joblib for those.

    Parameters
    ----------
    model
        An estimator, a `Formula`, a pair ``(tree, pset)``, or a tree with ``pset`` given.
    path
        The file to write.
    notes
        Anything that JSON can hold, to be had back from `read_notes`.
    force
        Replace a file that is neither a model nor named ``.json``, as a table would be.
    """
    content = {
        "notes": notes or {},
        "model": encode_model(model if pset is None else (model, pset)),
    }
    header = {"format": _FORMAT, "version": FORMAT_VERSION, "written_by": f"deapx {__version__}"}
    try:
        content = json.loads(json.dumps(content, allow_nan=False))  # as it will be read
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"notes must be data that JSON can hold: {error}.") from None
    data = json.dumps({**header, "sha256": _checksum(content), **content}).encode() + b"\n"
    check_bytes("This model's file would be", len(data), MAX_BYTES)

    if not force and _is_other_file(Path(path)):
        raise FileExistsError(f"{path} is not a model file. Use another name, or force=True.")
    write_whole(path, data)


def _is_other_file(path: Path) -> bool:
    if path.suffix.lower() == ".json" or not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(200)
    return bool(start) and _FORMAT.encode() not in start


def load(path: PathLike) -> Any:
    """Return the estimator, the formula or the pair ``(tree, pset)`` that `save` wrote."""
    document = _read(path)
    try:
        model = document["model"]
        return decode_model(upgrade(model) if document["version"] == 1 else model)
    except Exception as error:
        raise ValueError(f"{path} is damaged: {error!r:.200}.") from error


def read_notes(path: PathLike) -> dict[str, Any]:
    """Return the notes that were saved with a model."""
    return dict(_read(path)["notes"])


def _read(path: PathLike) -> dict[str, Any]:
    file = Path(path)
    check_bytes(f"{path} is", file.stat().st_size, MAX_BYTES)
    try:
        document = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not a deapx model file: {error}.") from None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ValueError(f"{path} is not a deapx model file. Those come from deapx.save.")
    version = document.get("version")
    if type(version) is int and version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has the newer format version {version}, and this deapx reads up to "
            f"{FORMAT_VERSION}. Upgrade deapx."
        )
    content = {key: document.get(key) for key in ("notes", "model")}
    sound = version in (1, FORMAT_VERSION) and isinstance(content["notes"], dict)
    if not sound or document.get("sha256") != _checksum(content):
        raise ValueError(f"{path} is damaged or was edited: it does not match its checksum.")
    return document


def _checksum(content: dict[str, Any]) -> str:
    """A digest of the values, so that indenting the file or changing its line ends is harmless."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
