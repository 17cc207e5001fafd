"""Real Snakemake and dask-jobqueue, built once and cached. They bring a Python that has wheels for them."""

import hashlib
import shutil
import subprocess

from tests.beds.roots import CACHE, require
from tests.support.project import PROJECT

TOOLS = ("snakemake==9.27.1", "snakemake-executor-plugin-htcondor==0.3.0", "dask-jobqueue==0.9.0")


def build():
    folder = CACHE / f"workflow-tools-{hashlib.sha256(repr(TOOLS).encode()).hexdigest()[:8]}"
    if not folder.exists():
        require("micromamba")
        unfinished = folder.with_suffix(".part")
        shutil.rmtree(unfinished, ignore_errors=True)
        create = ["micromamba", "create", "-qy", "-p", unfinished, "-c", "conda-forge", "python=3.12", "pip"]
        subprocess.run(create, check=True)
        subprocess.run([unfinished / "bin/python", "-m", "pip", "install", "-q", *TOOLS], check=True)
        unfinished.rename(folder)
    return folder


def add_to(staged):
    tools = build()
    is_one_disk = tools.stat().st_dev == staged.stat().st_dev
    (staged / "opt").mkdir(exist_ok=True)
    subprocess.run(["cp", "-al" if is_one_disk else "-a", tools, staged / "opt/workflow-tools"], check=True)
    shutil.copytree(PROJECT / "docs", staged / "src/docs", dirs_exist_ok=True)  # which has the lines to test
