"""What `status` shows."""

import json


def test_status_as_json(cli, machine):
    machine.meminfo(AnonPages=300).startd().job(1, anon=300)
    found = json.loads(cli("status", "--replay", machine.folder, "-json")[1])
    assert (found["starved"], found["holders_mib"]["jobs"], found["slots"][0]["use_mib"]) == (False, 300, 300)
