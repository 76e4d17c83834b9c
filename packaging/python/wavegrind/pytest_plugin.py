"""`pytest --wavegrind`: runs the tests on the emulator, and fails each test that causes a finding."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from wavegrind import find_binary
from wavegrind.run import SESSION, Run, RunError, choose_test_file

if TYPE_CHECKING:
    from collections.abc import Generator

MARKER = "wavegrind"

# Set for the pytest that this plug-in has started.
RESTARTED = "WAVEGRIND_PYTEST"

# With these, pytest runs no test.
LISTING_OPTIONS = ("collectonly", "markers", "showfixtures", "show_fixtures_per_test", "setupplan", "cacheshow")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("wavegrind", "checking OpenCL kernels with wavegrind")
    group.addoption("--wavegrind", action="store_true", help="run on the emulator, and fail tests that have findings")
    group.addoption(
        "--wavegrind-args",
        action="append",
        default=[],
        metavar="OPTIONS",
        help='options for `wavegrind run`, as in --wavegrind-args="--device gfx1100"',
    )


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> Generator[None, Any, None]:
    """Starts pytest again under `wavegrind run`, before output is captured and before a conftest can load OpenCL."""
    known = early_config.known_args_namespace
    if known.wavegrind and SESSION not in os.environ and not (known.help or known.version):
        try:
            options = [word for options in known.wavegrind_args for word in shlex.split(options)]
            run = [find_binary(), "run", *options, "--", sys.executable]
        except (ValueError, OSError) as error:
            raise pytest.UsageError(f"--wavegrind: {error}") from error
        environment = {**os.environ, RESTARTED: "1"}
        sys.stdout.flush()
        if _is_main_program():
            # Python ignores these, and the tool's children would inherit that.
            for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored, signal.SIG_DFL)
            os.execve(run[0], [*run, *_interpreter_arguments()], environment)
        # A script has called `pytest.main`, and wants to go on afterwards.
        status = subprocess.call([*run, "-m", "pytest", *early_config.invocation_params.args], env=environment)
        early_config.pluginmanager.register(_AlreadyRun(status))
        known.noconftest = True
        args.clear()
    elif known.wavegrind:
        choose_test_file()
    yield


def _is_main_program() -> bool:
    program = Path(sys.argv[0])
    return program.name in ("pytest", "py.test") or program.parts[-2:] == ("pytest", "__main__.py")


def _interpreter_arguments() -> list[str]:
    return [os.fsdecode(word) for word in Path("/proc/self/cmdline").read_bytes().split(b"\0")[1:-1]]


class _AlreadyRun:
    def __init__(self, status: int) -> None:
        self._status = status

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self) -> int:
        return self._status


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        f"{MARKER}(expect=KINDS, allow=KINDS, reason=TEXT): with --wavegrind, the test must have findings of the kinds "
        "that it expects, and may have those that it allows",
    )
    if not config.getoption("wavegrind") or config.getoption("help"):
        return
    if SESSION not in os.environ:
        raise pytest.UsageError("--wavegrind came too late: give it on the command line, or in addopts")
    if config.getoption("wavegrind_args") and RESTARTED not in os.environ:
        raise pytest.UsageError("pytest is under `wavegrind run` already, so give that the options of --wavegrind-args")
    try:
        run = Run()
    except RunError as error:
        raise pytest.UsageError(f"--wavegrind: {error}") from error
    config.add_cleanup(run.close)
    if any(config.getoption(option, default=False) for option in LISTING_OPTIONS):
        run.start_emulator()
    config.pluginmanager.register(_Judge(run))


class _Judge:
    def __init__(self, run: Run) -> None:
        self._run = run
        # Reports that come meanwhile are those of subtests.
        self._is_calling = False

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._run.announce(item.nodeid)
        yield
        self._run.announce("")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        self._is_calling = True
        yield
        self._is_calling = False

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        """It has the last word, so that `xfail` does not hide a finding. Those of the setup count for the call."""
        report: pytest.TestReport = (yield).get_result()
        if report.when == "setup":
            return
        try:
            complaints = self._complaints(item, report)
        except (RunError, TypeError) as error:
            # A wrong marker is told of once.
            complaints = [f"wavegrind: {error}"] if report.when == "call" else []
        if not complaints:
            return
        if report.failed:
            report.sections.append(("wavegrind", "\n\n".join(complaints)))
        else:
            report.outcome = "failed"
            report.longrepr = "\n\n".join(complaints)
            vars(report).pop("wasxfail", None)

    def _complaints(self, item: pytest.Item, report: pytest.TestReport) -> list[str]:
        expected, allowed = _marked_kinds(item)
        findings = self._run.findings(item.nodeid, expected + allowed)
        has_passed = report.when == "call" and report.passed and not self._is_calling
        missing = [kind for kind in expected if kind not in findings.kinds and has_passed]
        return findings.failing + [
            f"wavegrind: the test expects a finding of the kind `{kind}`, and has none" for kind in missing
        ]


def _marked_kinds(item: pytest.Item) -> tuple[list[str], list[str]]:
    """Those that its markers expect, and those that they allow."""
    kinds: dict[str, list[str]] = {"expect": [], "allow": []}
    for marker in item.iter_markers(MARKER):
        if marker.args or not set(marker.kwargs) <= {*kinds, "reason"}:
            raise TypeError(f"the marker takes `expect`, `allow` and `reason`, as in {MARKER}(expect='data-race')")
        for key, names in kinds.items():
            given = marker.kwargs.get(key, [])
            names.extend(name.strip() for name in (given.split(",") if isinstance(given, str) else map(str, given)))
    return kinds["expect"], kinds["allow"]
