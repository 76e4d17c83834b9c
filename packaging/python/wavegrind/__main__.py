"""Runs the `wavegrind` command."""

import os
import sys

from wavegrind import find_binary

os.execv(find_binary(), ["wavegrind", *sys.argv[1:]])
