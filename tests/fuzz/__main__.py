"""A coverage-guided run: python -m tests.fuzz [libFuzzer's arguments, such as -max_total_time=60]"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["hawkeye_mem"]):
    from tests.fuzz.target import Target

OUT = Path("build/fuzz")
DEFAULTS = ("-max_total_time=600", "-timeout=5", "-max_len=4096", f"-artifact_prefix={OUT}/")

with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
    target = Target(Path(folder))
    (OUT / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds()):
        (OUT / f"corpus/seed-{number}").write_bytes(seed)
    atheris.Setup([sys.argv[0], *DEFAULTS, *sys.argv[1:], str(OUT / "corpus")], target)
    atheris.Fuzz()
