"""Write a capture. docs/captures.md has the format."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from hawkeye_mem import __version__, knobs
from hawkeye_mem.captures import replay
from hawkeye_mem.captures.scrubbing import RecordingFiles
from hawkeye_mem.probes.htcondor.slot_list import Ask
from hawkeye_mem.probes.htcondor.slots import Ad, slot_name
from hawkeye_mem.probes.linux import LinuxProbes
from hawkeye_mem.settings import KEYBOARD_SLOTS

_KEPT_CONFIG = (knobs.PREFIX, KEYBOARD_SLOTS, "CONDOR_VERSION")


def record(
    folder: Path,
    files: RecordingFiles,
    startd_pid: int | None,
    ask: Ask | None,
    config: Mapping[str, str],
    page_bytes: int,
    between_readings: Callable[[], None],
) -> None:
    ads: list[Ad] = []

    def ask_and_keep(*_: object) -> Sequence[Ad]:
        ads[:] = ask(True, True, ()) if ask else ()
        return ads

    probes = LinuxProbes(files, startd_pid, page_bytes, replay.BASE_CGROUP)
    reader = replay.reader(probes, files, ask_and_keep if ask else None)
    reader.sample()
    first = files.take()
    between_readings()
    reader.sample(read_desktop=True)
    # Written only now, since a capture in tmpfs would otherwise show in its own figures.
    for name, (texts, folders) in (("t0", first), ("t1", files.take())):
        for path in ("/", *folders):
            (folder / name / path[1:]).mkdir(parents=True, exist_ok=True)
        for path, text in texts.items():
            _write(folder / name / path[1:], text)

    if ads:
        hostless = ({**ad, "Name": f'"{slot_name(ad)}@node"'} for ad in ads)
        _write(folder / replay.SLOTS_FILE, "\n".join(map(_assignments, hostless)))
    kept = {name: value for name, value in config.items() if name.startswith(_KEPT_CONFIG)}
    _write(folder / replay.KNOBS_FILE, _assignments(kept))
    manifest = {"format": replay.FORMAT, "written_by": __version__, "page_bytes": page_bytes}
    manifest["startd_pid"] = startd_pid or 0
    _write(folder / replay.MANIFEST, "".join(f"{key} {value}\n" for key, value in manifest.items()))


def _assignments(values: Mapping[str, str]) -> str:
    return "".join(f"{name} = {value}\n" for name, value in values.items())


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
