import subprocess
import sys

import pytest


@pytest.mark.wavegrind(expect="out-of-bounds")
def test_expected_passes(square):
    square(101)


@pytest.mark.wavegrind(expect="out-of-bounds")
def test_absent_fails(square):
    square(100)


@pytest.mark.wavegrind(allow=["leak", "out-of-bounds"], reason="the buffer is padded")
@pytest.mark.parametrize("items", [100, 101], ids=["é (x)", "over"])
def test_allowed_passes(square, items):
    square(items)


@pytest.mark.wavegrind(allow="data-race")
def test_other_kind_fails(square):
    square(101)


@pytest.mark.wavegrind(allow="data-rase")
def test_misspelt_fails():
    pass


@pytest.mark.xfail
def test_xfail_fails(square):
    square(101)
    raise AssertionError


def test_twice_fails(square):
    square(101)
    raise ValueError("its own failure")


def test_child_fails():
    subprocess.run([sys.executable, "squares.py", "too many"], check=True)
