"""The playbooks' names."""

import re

from running import CHECKOUT

PLAYBOOKS = {
    *("bringup", "check", "prepare", "reboot", "subnet_managers", "configure", "discover", "firmware", "adapters"),
    *("host_checks", "verify", "clusterkit", "health", "report", "bug_report", "awx"),
    *("upgrade", "return_to_service"),
}


def test_each_playbook_is_found_by_its_name_and_has_tasks(ansible):
    ansible.collections = f"{ansible.collections}:{CHECKOUT / 'build' / 'awx'}"
    names = [f"ibkit.infiniband.{name}" for name in sorted(PLAYBOOKS)]

    run = ansible.run("ansible-playbook", "-i", "node01,", "--list-tasks", *names)

    listings = re.findall(r"^playbook: \S*?(\w+)(?:\.yml)?\n(.*?)(?=^playbook: |\Z)", run.output, re.M | re.S)
    assert {name for name, listing in listings if re.search(r"tasks:\n {6}\S", listing)} == PLAYBOOKS


def test_each_playbook_that_the_manual_names_is_among_them():
    manual = "\n".join(path.read_text() for path in (CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")))
    commands = re.findall(r"ansible-playbook .*?ibkit\.infiniband\.(\w+)", manual)
    tables = re.findall(r"^\| Playbook \|.*\n((?:\|.*\n)+)", manual, re.M)
    stages = re.findall(r"^\| `(\w+)`", "".join(tables), re.M)
    assert commands and stages
    assert {*commands, *stages} <= PLAYBOOKS
