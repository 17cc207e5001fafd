"""`hawkeye-mem watch` on a FakeMachine that a test changes meanwhile: python staged_watch.py ROOT

A read blocks while a file with `.blocks` added to its name exists. ROOT/clock-step moves the date.
"""

import sys
import time
from pathlib import Path

from hawkeye_mem.commands.main import main
from hawkeye_mem.probes.files import Files

ROOT = sys.argv[1]
real_init, real_read, real_time = Files.__init__, Files.read, time.time


def read(files, path):
    while Path(f"{ROOT}{path}.blocks").exists():
        time.sleep(0.1)
    return real_read(files, path)


Files.__init__ = lambda files: real_init(files, ROOT)
Files.read = read
time.time = lambda: real_time() + int(real_read(Files(), "/clock-step") or 0)
sys.exit(main(["watch"]))
