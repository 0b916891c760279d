"""What the tests of workers run in a child, and how they tell that a process is gone."""

import os
import subprocess
import sys
import time
from pathlib import Path

from gpulore.bench.measure.child import notify
from gpulore.support.process import supervised

SLEEPER = [sys.executable, "-c", "import time; time.sleep(600)"]


def start_others_and_hang():
    plain = subprocess.Popen(SLEEPER)
    with supervised(SLEEPER) as apart:
        notify([os.getpid(), plain.pid, apart.pid])
        time.sleep(600)


def chatter():
    print("from Python")
    os.write(1, b"from C\n")
    return sys.stdin.read()


def last_words():
    os.write(2, b"the driver gave up")
    os.kill(os.getpid(), 9)


def ends(pid):
    """Whether the process ends within a time that even a loaded machine meets."""
    for _ in range(600):
        try:
            if Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z"):
                return True
        except OSError:
            return True
        time.sleep(0.05)
    return False
