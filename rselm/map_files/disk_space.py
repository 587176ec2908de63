"""Check that a file has room to grow, without writing anything."""

import errno
import os
import shutil
import sys
from pathlib import Path


def require_room(path: Path, more_bytes: int) -> None:
    """Raise the system's own error if ``path`` could not grow by this much."""
    if shutil.disk_usage(path.parent).free < more_bytes:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if sys.platform != "win32":  # Windows has no limit on file size such as "ulimit -f" sets.
        import resource

        limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
        if limit != resource.RLIM_INFINITY and size_of(path) + more_bytes > limit:
            raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))


def size_of(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
