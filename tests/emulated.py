"""A pytest plugin for an emulated Python: the brute force is left to the host's, which is far
quicker. $FAROUT_HOST_PYTHON names that interpreter, and it runs this file as a server."""

import functools
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import reference
import unfused

JOBS = (unfused.cdist, reference.Reference.find_nearest, reference.LargeReference.find_nearest)


def send(file, message):
    pickle.dump(message, file)
    file.flush()


def pytest_configure(config):
    here = Path(__file__).parent
    server = subprocess.Popen(
        [os.environ["FAROUT_HOST_PYTHON"], __file__],
        env={"PYTHONPATH": str(here.parent / "bench"), "PATH": os.environ["PATH"]},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    config.add_cleanup(server.communicate)
    turn = threading.Lock()

    def ask(job, *arguments, **keywords):
        with turn:
            send(server.stdin, (job, arguments, keywords))
            return pickle.load(server.stdout)

    cdist, small, large = (functools.partial(ask, job) for job in range(len(JOBS)))
    unfused.cdist = reference.cdist = cdist
    reference.Reference.find_nearest = staticmethod(small)
    reference.LargeReference.find_nearest = staticmethod(large)


if __name__ == "__main__":
    while sys.stdin.buffer.peek():
        job, arguments, keywords = pickle.load(sys.stdin.buffer)
        send(sys.stdout.buffer, JOBS[job](*arguments, **keywords))
