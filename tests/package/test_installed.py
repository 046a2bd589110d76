"""What Ansible's own tools make of the installed collection."""

import json
import re
import subprocess

import pytest
import yaml
from running import CHECKOUT

# Ansible has no manuals for the other kinds.
KINDS = {"module": "modules", "filter": "filter", "inventory": "inventory", "lookup": "lookup", "test": "test"}


@pytest.fixture
def installed(user):
    user.install_from_git(user.clone())
    return user


def test_ansible_doc_lists_and_renders_every_module_plugin_and_role(each_ansible, installed):
    """Field fault: ansible-doc does not show the manuals of binary modules."""
    each_ansible.collections = installed.collections
    kinds = {kind: {path.stem for path in CHECKOUT.glob(f"plugins/{folder}/*.py")} for kind, folder in KINDS.items()}
    kinds["role"] = {path.name for path in CHECKOUT.glob("roles/*")}
    for kind, names in kinds.items():
        if not names:
            continue
        full_names = sorted(f"ibkit.infiniband.{name}" for name in names)
        listing = json.loads(each_ansible.run("ansible-doc", "-t", kind, "--list", "--json", "ibkit.infiniband").output)
        assert sorted(listing) == full_names
        assert "UNDOCUMENTED" not in listing.values()
        pages = each_ansible.run("ansible-doc", "-t", kind, *full_names).output
        # ansible-core 2.20 warns of a collection of its own.
        assert [line for line in pages.splitlines() if "[WARNING]" in line and "_protomatter" not in line] == []
        assert [name for name in full_names if not re.search(rf"^> .*{name}\b", pages, re.I | re.M)] == []
        for heading in ("OPTIONS", "EXAMPLES", "RETURN VALUES", "check_mode") if kind == "module" else ():
            assert pages.count(heading) >= len(list(CHECKOUT.glob("modules/*.cpp")))


@pytest.mark.parametrize("action", ["bug_report_host", "bug_report_pack", "dry_run", "plan", "reply", "visit", "warn"])
def test_an_actions_manual_has_the_options_that_it_takes(action):
    [taken] = re.findall(r"_VALID_ARGS = .*", (CHECKOUT / "plugins" / "action" / f"{action}.py").read_text())
    manual = yaml.safe_load((CHECKOUT / "plugins" / "modules" / f"{action}.yml").read_text())
    assert set(manual["DOCUMENTATION"]["options"]) == set(re.findall(r'"(\w+)"', taken))


def test_the_sanity_tests_that_run_offline_pass(ansible, installed):
    need_downloads = "ansible-doc changelog import pep8 pylint runtime-metadata validate-modules yamllint"
    skipped = [f"--skip-test={name}" for name in need_downloads.split()]
    version = subprocess.check_output([f"{ansible.programs}/python3", "--version"], text=True).split()[1]
    command = [f"{ansible.programs}/ansible-test", "sanity", "--local", "--python", version.rpartition(".")[0]]
    done = subprocess.run(
        ["unshare", "--net", *command, *skipped],
        cwd=installed.collection,
        env={"PATH": "/usr/bin", "HOME": str(ansible.folder), "LC_ALL": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    assert done.stdout.count("Running sanity test") >= 15
