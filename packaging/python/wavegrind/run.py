"""The `wavegrind run` that this process is under. `cli/src/test_runner.rs` is the other end."""

from __future__ import annotations

import ctypes
import json
import os
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

SESSION = "WAVEGRIND_SESSION"
TEST_FILE = "WAVEGRIND_TEST_FILE"


def choose_test_file() -> None:
    """Tells the driver, here and in children, where `announce` writes. It must come before the driver is loaded."""
    os.environ[TEST_FILE] = f"test-{os.getpid()}"


class RunError(Exception):
    """The run cannot be reached, or has refused a question."""


@dataclass
class Findings:
    failing: list[str]
    """The text of each that fails its test, and has not been fetched before."""
    kinds: set[str]
    """Of all the test's findings, suppressed or not."""


class Run:
    def __init__(self) -> None:
        # One connection serves all tests, some of which may forbid sockets.
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(None)
        try:
            # A socket's path may have only 107 bytes.
            folder = os.open(os.environ[SESSION], os.O_RDONLY)
            try:
                connection.connect(f"/proc/self/fd/{folder}/tests")
            finally:
                os.close(folder)
        except OSError as error:
            connection.close()
            raise RunError(f"cannot reach the run in {os.environ[SESSION]}: {error}") from error
        self._connection = connection
        self._stream = connection.makefile("rwb")
        self._test_file = Path(os.environ[SESSION], f"test-{os.getpid()}")
        self._driver: str = self._ask({})["driver"]
        self._settle: Callable[[], None] | None = None

    def close(self) -> None:
        self._stream.close()
        self._connection.close()

    def announce(self, test: str) -> None:
        """From now on, commands belong to this test. With an empty name they belong to none."""
        draft = self._test_file.with_suffix(".new")
        draft.write_bytes(test.encode(errors="replace"))
        draft.replace(self._test_file)

    def findings(self, test: str, allowed: list[str]) -> Findings:
        self._settle = self._settle or self._find_settle()
        if self._settle:
            self._settle()
        answer = self._ask({"test": test, "allow": allowed})
        return Findings(answer["failing"], set(answer["kinds"]))

    def start_emulator(self) -> None:
        """A run that never reaches the emulator fails, which one that only lists tests should not."""
        ctypes.CDLL(self._driver).clIcdGetPlatformIDsKHR(0, None, ctypes.byref(ctypes.c_uint()))

    def _find_settle(self) -> Callable[[], None] | None:
        """The driver's function that runs what is still queued, once the driver is loaded."""
        try:
            address_of = ctypes.CDLL(self._driver, mode=os.RTLD_NOLOAD).clGetExtensionFunctionAddress
        except OSError:
            return None
        address_of.restype = ctypes.c_void_p
        address = address_of(b"wavegrindSettle")
        return ctypes.CFUNCTYPE(None)(address) if address else None

    def _ask(self, question: dict[str, Any]) -> dict[str, Any]:
        try:
            self._stream.write(json.dumps(question, ensure_ascii=False).encode(errors="replace") + b"\n")
            self._stream.flush()
            answer: dict[str, Any] = json.loads(self._stream.readline())
        except (OSError, ValueError) as error:
            raise RunError(f"the run does not answer: {error}") from error
        if answer["error"]:
            raise RunError(answer["error"])
        return answer
