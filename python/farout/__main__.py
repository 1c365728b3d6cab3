"""The farout command. This process becomes the compiled one."""

import os
import signal
import sys

from ._places import native_folder


def main() -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec keeps that
        signal.signal(number, signal.SIG_DFL)
    command = f"{native_folder()}/farout"
    try:
        os.execv(command, ["farout", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"farout: cannot run {command}: {error.strerror}")


if __name__ == "__main__":
    main()
