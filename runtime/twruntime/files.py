"""Writing a file so that readers see the old content or the new, never a part."""

import os
import shutil
from pathlib import Path

_OPEN_FILES = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    is_open_already = os.path.abspath(path).startswith(_OPEN_FILES)
    if is_open_already or (os.path.exists(path) and not os.path.isfile(path)):
        # A device or pipe must be written to and not replaced, and so must the file behind `>> log`.
        with open(path, "ab") as file:
            file.write(data)
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)
