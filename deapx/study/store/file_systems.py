"""Whether SQLite can rely on the file system that a folder is on."""

import re
import sys
import tempfile
from pathlib import Path

import psutil

_SHARED = r"nfs|lustre|gpfs|beegfs|ceph|panfs|weka|cifs|smb|afs|fuse\.|9p|virtiofs|dvs|pvfs"


def has_locks(folder: Path) -> bool:
    """Tell whether files in a folder can be locked. If none can be made there, assume so."""
    if sys.platform == "win32":
        return True
    import fcntl

    made = False
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            made = True
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return not made
    return True


def is_shared(folder: Path) -> bool:
    """Tell whether a folder is on a network file system, whose locks may hold on one node only."""
    place = folder.resolve()
    mounts = [
        each for each in psutil.disk_partitions(True) if place.is_relative_to(each.mountpoint)
    ]
    if not mounts:  # such as \\server\share
        return True
    mount = max(reversed(mounts), key=lambda each: len(each.mountpoint))
    return bool(re.match(_SHARED, mount.fstype) or "remote" in mount.opts.split(","))
