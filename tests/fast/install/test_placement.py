"""Where our files go, and that no file of an admin's is ever lost or left half changed."""

import os

import pytest

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.install import placement
from hawkeye_mem.install.placement import ACCESS_POINT, GUARD, HEADER, NODE, Plan, describe


class Site:
    """A main file and a folder, and perhaps a local file that is read after them."""

    def __init__(self, top):
        self.top, self.folder, self.local = top, top / "config.d", top / "local"
        self.folder.mkdir()
        (top / "main").write_text("MAIN = 1\n")
        (self.folder / "50-site").write_text("SITE = 1\n")

    def plan(self, has_folder=True):
        """HTCondor lists included files among its sources, and a command too."""
        read = [self.top / "main", *(sorted(self.folder.iterdir()) if has_folder else ()), self.local]
        sources = [
            *read,
            *sorted(self.top.glob("*.conf")),
            *sorted(self.top.glob("*.inc")),
            "/bin/echo A = 1 |",
        ]
        return Plan(list(map(str, sources)), [str(self.folder)] if has_folder else [], [str(self.local)])

    def do(self, step, **options):
        plan = self.plan(**options)
        step(plan)
        plan.carry_out(lambda: None)

    def files(self):
        paths = (path for path in self.top.rglob("*") if path.is_file())
        return {str(path.relative_to(self.top)): path.read_bytes() for path in paths}


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


OURS = "A = $(A) ours\nTest = $Fq(SWITCH)\n"


def install(plan):
    plan.install(NODE, OURS)


@pytest.mark.parametrize(
    "local", [None, "B = 1\n# A = 1\nC = $(A)\n", "use ROLE : Execute\nuse security:strong\n"]
)
def test_where_no_later_file_matters_only_a_file_of_our_own_is_written(site, local):
    if local:
        site.local.write_text(local)
    before = site.files()
    site.do(install)
    assert site.files() == {**before, f"config.d/{NODE.name}": HEADER + OURS.encode()}


@pytest.mark.parametrize("last", ["local", "config.d/zzzz-later"])
@pytest.mark.parametrize(
    "text", ["A = 1", "  startd.a=1", "A @=x\n1\n@x", "switch = on", "USE policy : Desktop"]
)
def test_a_later_file_that_matters_gets_one_include(site, last, text):
    (site.top / last).write_text(text)
    site.do(install)
    assert (site.top / last).read_text().endswith(f"\ninclude ifexist : {site.folder / NODE.name}\n")


def test_a_role_matters_to_the_list_of_daemons(site):
    site.local.write_text("use ROLE : Submit\n")
    site.do(lambda plan: plan.install(ACCESS_POINT, "DAEMON_LIST = $(DAEMON_LIST) OURS\n"))
    assert "include" in site.local.read_text()


def test_the_include_goes_after_a_file_that_the_last_one_includes(site):
    site.local.write_text("include : policy.inc\n")
    (site.top / "policy.inc").write_text("A = 1\n")
    site.do(install)
    assert (NODE.name in site.local.read_text(), site.files()["policy.inc"]) == (True, b"A = 1\n")
    again = site.plan()
    install(again)
    assert again.changes == {}


@pytest.mark.parametrize(("after", "includes"), [("", 1), ("B = 1\n", 1), ("A = 2\n", 2)])
def test_the_sites_own_include_is_enough_unless_a_setting_follows_it(site, after, includes):
    text = f"A = 1\nINCLUDE ifexist: $(ETC)/config.d/{NODE.name}\r\n{after}"
    site.local.write_bytes(text.encode())
    site.do(install)
    assert site.local.read_text().count(NODE.name) == includes
    site.do(lambda plan: plan.remove(NODE))
    assert site.local.read_bytes() == text.encode()


def test_an_include_that_is_no_longer_needed_goes(site):
    site.local.write_text("A = 1\n")
    site.do(install)
    site.local.write_text(site.local.read_text().replace("A = 1", "B = 1"))
    site.do(install)
    assert site.local.read_text() == "B = 1\n"


def test_the_files_of_format_4_and_their_include_are_replaced(site):
    old = [site.top / "hawkeye-mem.inc", site.top / "hawkeye-mem-lend.inc"]
    old += [site.folder / f"zzz-hawkeye-mem{end}.conf" for end in ("", "-set-up", "-pause")]
    for path in old:
        path.write_bytes(HEADER)
    heading = "# Added by `hawkeye-mem setup`. Keep it last: it extends the policy above."
    site.local.write_text(f"B = 1\n\n{heading}\ninclude ifexist : {old[0]}\n")
    site.do(install)
    assert sorted(site.files()) == ["config.d/50-site", f"config.d/{NODE.name}", "local", "main"]
    assert site.local.read_text() == "B = 1\n"


@pytest.mark.parametrize("is_the_packages", [True, False])
def test_a_spare_goes_only_into_the_folder_of_htcondors_packages(site, monkeypatch, is_the_packages):
    first = site.top / "share"
    first.mkdir()
    if is_the_packages:
        monkeypatch.setattr(placement, "PACKAGES_FOLDER", first)
    plan = Plan([str(site.top / "main")], [str(first), str(site.folder)])
    plan.install_spare(GUARD, "GUARD = 1\n")
    assert list(plan.changes) == ([first / GUARD.name] if is_the_packages else [])


def test_with_no_folder_the_main_file_gets_the_include(site):
    site.do(install, has_folder=False)
    assert sorted(site.files()) == ["config.d/50-site", "main", NODE.name]
    assert site.files()["main"].endswith(f"{NODE.name}\n".encode())


def test_an_empty_folder_is_still_read_last(site):
    (site.folder / "50-site").unlink()
    site.do(install)
    assert f"config.d/{NODE.name}" in site.files()


def test_a_folder_that_does_not_exist_is_not_written_to(site):
    plan = Plan([str(site.top / "main")], [str(site.top / "none")])
    install(plan)
    assert {path.parent for path in plan.changes} == {site.top}


@pytest.mark.parametrize("local", [None, b"A = 1\n", b"A = 1", b"A = 1\r\n"])
def test_a_second_run_changes_nothing_and_a_removal_restores_every_byte(site, local):
    def install_all(plan):
        plan.install(GUARD, "A = $(A) guard\n")
        install(plan)

    if local:
        site.local.write_bytes(local)
    before = site.files()
    site.do(install_all)
    again = site.plan()
    install_all(again)
    assert again.changes == {}
    site.do(lambda plan: [plan.remove(part) for part in (NODE, GUARD)])
    assert site.files() == before


@pytest.mark.parametrize("has_local", [False, True])
def test_removing_one_part_leaves_the_others(site, has_local):
    if has_local:
        site.local.write_text("A = 1")
    site.do(install)
    with_node = site.files()
    site.do(lambda plan: plan.install(ACCESS_POINT, "A = $(A) ap\n"))
    assert site.plan().text_of(ACCESS_POINT) == HEADER + b"A = $(A) ap\n"
    site.do(lambda plan: plan.remove(ACCESS_POINT))
    assert site.files() == with_node


def test_lines_that_the_site_added_after_our_include_stay_lines_and_we_move_behind_them(site):
    site.local.write_text("A = 1")
    site.do(install)
    site.local.write_text(site.local.read_text() + "A = 2\n")
    site.do(install)
    assert site.local.read_text().startswith("A = 1\nA = 2\n\n#")
    assert site.local.read_text().count("include") == 1


def test_a_changed_file_keeps_its_mode_and_links_and_ours_can_be_read_by_all(site):
    site.local.write_text("A = 1\n")
    site.local.chmod(0o640)
    os.link(site.local, site.top / "link")
    umask = os.umask(0o077)
    try:
        site.do(install)
    finally:
        os.umask(umask)
    assert site.local.stat().st_mode & 0o777 == 0o640
    assert site.local.samefile(site.top / "link")
    assert (site.folder / NODE.name).stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize("name", ["zzz-hawkeye-mem.conf", NODE.name])
def test_a_foreign_file_with_one_of_our_names_is_never_overwritten_or_removed(site, name):
    site.do(install)
    (site.folder / name).write_text("THEIRS = 1\n")
    site.do(lambda plan: plan.remove(NODE))
    assert (site.folder / name).read_text() == "THEIRS = 1\n"


def test_a_foreign_file_in_our_way_is_refused(site):
    (site.folder / NODE.name).write_text("THEIRS = 1\n")
    with pytest.raises(Failure, match="is in its way"):
        install(site.plan())


def test_a_copy_of_our_file_under_another_name_is_the_sites(site):
    (site.folder / "60-copy").write_bytes(HEADER)
    assert site.folder / "60-copy" in site.plan().site_files


@pytest.mark.parametrize(
    ("error", "raised"), [(Failure("no"), Failure), (OSError("no"), Failure), (SystemExit(143), SystemExit)]
)
def test_every_file_is_restored_unless_the_check_passes(site, error, raised):
    def verify():
        assert site.files() != before
        raise error

    site.do(install)
    site.local.write_text("A = 1\n")
    before, plan = site.files(), site.plan()
    install(plan)
    with pytest.raises(raised):
        plan.carry_out(verify)
    assert site.files() == before


@pytest.mark.parametrize("closed", ["main", "config.d"])
def test_an_account_that_cannot_write_changes_nothing(site, monkeypatch, closed):
    monkeypatch.setattr(os, "access", lambda path, _: path != site.top / closed)
    before = site.files()
    site.do(lambda plan: plan.remove(NODE))
    with pytest.raises(Failure, match="cannot write"):
        site.do(install)
    assert site.files() == before


def test_it_says_what_it_does_to_each_file(site):
    (site.folder / "zzz-hawkeye-mem.conf").write_bytes(HEADER)
    site.local.write_text("A = 1\n")
    plan = site.plan()
    install(plan)
    assert {line.split()[0] for line in describe(plan.actions)} == {"Removed", "Changed", "Wrote"}
    assert f"Would change {site.local}" in describe(plan.actions, is_dry_run=True)


def test_without_a_configuration_there_is_no_plan():
    with pytest.raises(Failure, match="no configuration file"):
        Plan([], [])
