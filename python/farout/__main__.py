"""The farout command. This process becomes the compiled one."""

import os
import signal
import sys

from ._places import distant_pyarrow, native_folder


def main() -> None:
    if folder := distant_pyarrow():
        earlier = os.environ.get("LD_LIBRARY_PATH")
        os.environ["LD_LIBRARY_PATH"] = f"{earlier}:{folder}" if earlier else folder
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec keeps that
        signal.signal(number, signal.SIG_DFL)
    command = f"{native_folder()}/farout"
    try:
        os.execv(command, ["farout", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"farout: cannot run {command}: {error.strerror}")


if __name__ == "__main__":
    main()
