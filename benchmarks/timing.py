"""Side-by-side timing."""

import subprocess
import sys
import time


def seconds(function, repeats=3):
    """The best of a few runs, after a pause in which another library's threads stop spinning."""
    times = []
    for _ in range(repeats):
        time.sleep(0.15)
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def python(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def command(*arguments):
    python("-m", "hyperunmix", *arguments)
