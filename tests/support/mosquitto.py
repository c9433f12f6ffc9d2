"""A real Mosquitto on a free loopback port."""

import getpass
import shutil
import socket
import subprocess
import time

import pytest

OPEN = "allow_anonymous true\nset_tcp_nodelay true\nmax_queued_messages 100000\n"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as sock:
        return sock.getsockname()[1]


def wait_until(condition, timeout_s=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


class Mosquitto:
    """`with Mosquitto(folder) as broker:`. Its sessions outlast `stop`, but not `wipe`."""

    def __init__(self, folder, config=OPEN, port=None):
        self.program = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
        if not self.program:
            pytest.skip("Mosquitto is not installed")
        self.folder, self.port, self.process = folder, port or free_port(), None
        self.url = f"mqtt://127.0.0.1:{self.port}"
        folder.mkdir(parents=True, exist_ok=True)
        listener = "" if port else f"listener {self.port} 127.0.0.1\n"
        (folder / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\npersistence true\npersistence_location {folder}/\n{listener}{config}"
        )

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop(kill=True)

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen([self.program, "-c", self.folder / "mosquitto.conf"], stderr=log)
        wait_until(self._listening)
        return self

    def stop(self, kill=False):
        if self.process:
            self.process.kill() if kill else self.process.terminate()
            self.process.wait()

    def wipe(self):
        self.stop(kill=True)
        (self.folder / "mosquitto.db").unlink(missing_ok=True)

    def _listening(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with socket.socket() as sock:
            return sock.connect_ex(("127.0.0.1", self.port)) == 0
