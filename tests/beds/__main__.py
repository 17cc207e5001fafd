"""Run the scenarios on real daemons: python -m tests.beds BED [--htcondor N] [pytest's arguments]"""

import argparse
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.beds import workflow_tools
from tests.beds.guests import run_in_guest
from tests.beds.roots import OUT, SUITES, build_wheel, in_root, stage

NOTHING_SELECTED = 5  # pytest's exit status
_MIGRATION = "test_installing.py::test_a_node_that_lends_is_upgraded_unattended_and_guarded"
_UPGRADE = "test_installing.py::test_install_upgrade_and_remove_disturb_no_job"
# With --split, these run on the other version only: they are slow, and test little that differs by version.
LEFT_TO_THE_OTHER = {
    ("pool", "23"): [
        "test_advertising.py::test_256_slots",
        "test_black_hole.py",
        "test_check.py",
        "test_choosing.py",
        "test_lending.py::test_three_start",
        "test_neighbours.py",
        f"{_UPGRADE}[Rpm",
        f"{_MIGRATION}_after_a_removal[Deb",
        "test_overrides.py::test_everything_works",
        "test_questions.py",
        "test_setup.py::test_a_file_of_an_earlier_format_goes_on_working[99",
        "test_setup.py::test_json",
        "test_waking.py::test_the_sampler_wakes",
        "test_way_back.py::test_the_knob_and_setup",
        "test_workloads.py",
    ],
    ("pool", "25"): [
        "test_burst.py",
        "test_failing_open.py",
        f"{_UPGRADE}[Deb",
        f"{_MIGRATION}_after_a_removal[Rpm",
        "test_jobs.py",
        "test_locked_down.py",
        "test_overrides.py::test_a_variable_in",
        "test_setup.py::test_a_desktop_policy",
        "test_setup.py::test_a_file_of_an_earlier_format_goes_on_working[zzz",
        "test_setup.py::test_it_is_idempotent",
        "test_setup.py::test_it_refuses_to_lend",
        "test_setup.py::test_lending_under",
        "test_setup.py::test_on_any_doubt",
        "test_setup.py::test_the_files_that_a_site_copied",
        "test_twins.py::test_small_slots",
        "test_workflow_tools.py::test_a_dask",
    ],
    ("guest", "23"): ["test_eviction.py", "test_pausing.py", "test_twins.py"],
    ("guest", "25"): [
        "test_founding_case.py::test_all_20",
        "test_founding_case.py::test_control",
        "test_jobs.py",
        "test_logins.py",
        "test_starvation.py",
        # These run on neither version. Each takes over two minutes, and its rule has a fast test.
        "test_eviction.py::test_eight_jobs",
        "test_eviction.py::test_with_the_sampler_stopped",
        "test_pausing.py::test_jobs_that_lock",
        "test_pausing.py::test_under_hidepid",
        "test_pausing.py::test_where_the_kernel_avoids_swap",
        "test_pausing.py::test_swap_that_goes_away",
        "test_pausing.py::test_swap_that_fills",
    ],
}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.beds", description=__doc__)
    parser.add_argument("bed", choices=("pool", "guest", "pilots"))
    parser.add_argument("--htcondor", choices=SUITES, action="append", help="default: both")
    parser.add_argument("--split", action="store_true", help="run some slow scenarios on one version each")
    options, extra = parser.parse_known_args()
    versions = options.htcondor or (["23"] if options.bed == "pilots" else list(SUITES))
    wheel = build_wheel(OUT / options.bed)
    with ThreadPoolExecutor(4) as threads:
        staged = dict(zip(versions, threads.map(lambda v: stage(v, OUT / options.bed / v, wheel), versions)))
        if options.bed == "pool":
            for folder in staged.values():
                workflow_tools.add_to(folder)

        def run(version, part):
            left = LEFT_TO_THE_OTHER.get((options.bed, version), ()) if options.split else ()
            deselect = [f"--deselect=tests/{options.bed}/{name}" for name in left]
            return run_part(options.bed, version, staged[version], part, [*deselect, *extra])

        if options.bed == "guest":
            statuses = list(threads.map(run, versions, ["all"] * len(versions)))
        elif options.bed == "pilots":
            statuses = list(threads.map(run, versions * 2, ["numa", "v1"]))
        else:
            together = [(version, part) for version in versions for part in ("shared", "system")]
            statuses = list(threads.map(run, *zip(*together)))
            statuses += [run(version, "alone") for version in versions]
    # A selection from the command line may leave some parts empty.
    return 0 if 0 in statuses and set(statuses) <= ({0, NOTHING_SELECTED} if extra else {0}) else 1


def run_part(bed, version, staged, part, extra):
    selection = {
        "all": [],
        "numa": ["-m", "not v1"],
        "v1": ["-m", "v1"],
        "shared": ["-m", "not alone and not system", "-n", "4"],
        "system": ["-m", "system"],
        "alone": ["-m", "alone"],
    }[part]
    arguments = [f"tests/{bed}", "-p", "no:cacheprovider", "-v", "--tb=short", "--durations=5"]
    script = shlex.join(["python3", "-m", "pytest", *arguments, *selection, *extra])
    out = OUT / bed / f"{version}-{part}"
    subprocess.run(["rm", "-rf", out], check=True)
    out.mkdir(parents=True)
    with open(out / "output.txt", "wb") as output:
        if bed != "pool":
            status = run_in_guest(version, staged, out, script, output, kind=part)
        else:
            command = in_root(version, staged, out, script)
            status = subprocess.run(command, stdout=output, stderr=subprocess.STDOUT).returncode
    text = (out / "output.txt").read_text(errors="replace")
    print(f"\n#### {bed}, HTCondor {version}, {part}: logs in {out}\n{text}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
