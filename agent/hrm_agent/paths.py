"""Tells a file that is missing from one that cannot be reached."""

import errno
import stat
from pathlib import Path


def is_file(path: Path) -> bool:
    """Raises OSError for a file that this user may not see, which `Path.is_file` takes for a missing one."""
    try:
        return stat.S_ISREG(path.stat().st_mode)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            return False
        raise
