"""Who is logged in at the desktop, from logind's session files."""

from __future__ import annotations

import re
from typing import NamedTuple

from hawkeye_mem.probes.files import Files, field, number
from hawkeye_mem.sample import Logins

SESSIONS = "/run/systemd/sessions"
LOGIN_DEFS = "/etc/login.defs"
_SESSION_LINE = re.compile(r"^(UID|CLASS|TYPE|STATE|SEAT|REMOTE)=(.*)$", re.MULTILINE)
_LONGEST_SESSION = 4096  # logind writes about 400 bytes
_UNITS = "/etc/systemd/system"
_GRAPHICAL = ("x11", "wayland", "mir")
_FIRST_PERSON_UID = 1000
_SERVICE_UIDS = range(60578, 65536)  # systemd's greeters and dynamic users, and nobody


class People(NamedTuple):
    """The accounts that belong to people: the ordinary ones of login.defs, and any that is at a desktop."""

    first_uid: int = _FIRST_PERSON_UID
    at_desktop: frozenset[int | None] = frozenset()

    def include(self, uid: int | None) -> bool:
        if not uid:  # root's programs are the system's, even while root is logged in
            return False
        return uid in self.at_desktop or (uid >= self.first_uid and uid not in _SERVICE_UIDS)


def read_logins(files: Files) -> tuple[Logins, People]:
    names = files.names(SESSIONS)
    # Names with a dot are logind's pipes and half-written files.
    texts = (files.read(f"{SESSIONS}/{name}") for name in names or () if "." not in name)
    sessions = [dict(_SESSION_LINE.findall(text[:_LONGEST_SESSION])) for text in texts]
    uids = frozenset(number(session["UID"]) for session in sessions if _is_desktop_user(session))
    # The format is logind's own, so a file that we do not recognise could be anyone.
    understood = names is not None and all("UID" in session and "CLASS" in session for session in sessions)

    has_desktop: bool | None = any(session.get("TYPE") in _GRAPHICAL for session in sessions)
    if not has_desktop:
        has_desktop = _starts_graphical_login(files) if names is not None or files.exists(_UNITS) else None
    first_uid = field(files.read(LOGIN_DEFS), "UID_MIN") or _FIRST_PERSON_UID
    return Logins(has_desktop, len(uids) if uids or understood else None), People(first_uid, uids)


def _is_desktop_user(session: dict[str, str]) -> bool:
    at_seat = bool(session.get("SEAT")) and session.get("REMOTE") != "1"
    return (
        bool(number(session.get("UID", "")))  # root at a server's console is no desktop user
        and session.get("CLASS", "").startswith("user")
        and session.get("STATE") != "closing"  # logged out, with programs left behind
        and (at_seat or session.get("TYPE") in _GRAPHICAL)
    )


def _starts_graphical_login(files: Files) -> bool:
    if files.exists(f"{_UNITS}/multi-user.target.wants/xrdp.service"):
        return True
    # Servers often have a display manager installed, and boot to a target that never starts it.
    return files.exists(f"{_UNITS}/display-manager.service") and (
        "Description=Multi-User" not in files.read(f"{_UNITS}/default.target")
    )
