"""A child that serves several tests."""

import subprocess
import sys

import pytest

SERVER = """
import runpy, sys
for line in sys.stdin:
    sys.argv[1:] = line.split()
    runpy.run_path("squares.py", run_name="__main__")
    print("served", flush=True)
"""


@pytest.fixture(scope="session")
def ask():
    with subprocess.Popen([sys.executable, "-c", SERVER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def ask(request):
            server.stdin.write(request + b"\n")
            server.stdin.flush()
            assert b"served\n" in iter(server.stdout.readline, b"")

        yield ask


@pytest.mark.wavegrind(allow="out-of-bounds")
def test_first(ask):
    ask(b"")


def test_second(ask):
    ask(b"more")
