"""Running the program as a user does."""

import subprocess
import sys


def run_prosregnet(*arguments, **options):
    command = [sys.executable, "-m", "prosregnet", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)
