"""Load a public data set, downloading it once."""

import os
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pooch

from deapx.data.catalogue import BUNDLED, DATASETS, DOWNLOADS, Download
from deapx.data.reading.tables import read_table


def load_dataset(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """Load a public data set by name.

    The nine sets of Fitzgerald and Ryan are downloaded on first use, checked against their
    SHA-256 and kept in the folder that ``DEAPX_DATA`` names, or else in the user's cache folder.
    A folder that already holds the file may be read-only. The other four ship with scikit-learn.

    Parameters
    ----------
    name : str
        A key of `DATASETS`, in any letter case. Its value there gives credit and caveats.

    Returns
    -------
    X : pandas.DataFrame
        The features, unscaled and in the published order, with NaN for missing values.
    y : pandas.Series
        The labels, named ``"class"``.

    Raises
    ------
    ValueError
        If the name is unknown.
    OSError
        If no intact copy is cached and none can be fetched. The message says which file to
        put where.
    """
    key = str(name).strip().lower()
    if key not in DATASETS:
        raise ValueError(
            f"There is no data set named {name!r}. Choose from {', '.join(DATASETS)}, "
            "or read a file with read_table."
        )
    if key in BUNDLED:
        from sklearn import datasets

        X, y = getattr(datasets, f"load_{key}")(return_X_y=True, as_frame=True)
        return X, y.rename("class")

    source = DOWNLOADS[key]
    X, y = read_table(_fetch(key, source))
    names = source.features.split()
    if source.labels:
        y = y.map(source.labels)
    return X.iloc[:, -len(names) :].set_axis(names, axis=1), y.rename("class")


def _fetch(name: str, source: Download) -> Path:
    """Return the path of an intact copy of the file, downloading it if there is none."""
    folder = Path(os.environ.get("DEAPX_DATA") or pooch.os_cache("deapx")).expanduser().absolute()
    path = folder / source.url.rpartition("/")[2]
    try:
        checksum = f"sha256:{source.sha256}"
        pooch.retrieve(source.url, checksum, path.name, folder, processor=_share_like_its_folder)
    except (OSError, ValueError) as error:
        if not isinstance(error, OSError):  # some of requests' errors are both
            cause = "the download has the wrong checksum, so it was discarded"
        elif isinstance(error, PermissionError):
            cause = f"there is no permission to use {folder}"
        else:
            cause = f"the download failed ({type(error).__name__})"
        if os.path.isfile(path) and os.access(path, os.R_OK):
            cause = f"the cached copy fails its checksum, and {cause}"
        raise OSError(
            f"Cannot load data set {name!r}: {cause}. Fetch {source.url} and save it unchanged as "
            f"{path} (SHA-256 {source.sha256}), or set DEAPX_DATA to a folder that holds it."
        ) from error
    return path


def _share_like_its_folder(file: str, action: str, _: object) -> None:
    """pooch leaves a download readable by its owner alone, but a folder may serve a whole team."""
    if action != "fetch":
        with suppress(OSError):  # not every file system has modes
            os.chmod(file, os.stat(os.path.dirname(file)).st_mode & 0o664)
