"""How plays install the command ibkit. test_bringup.py runs it after a whole bring-up."""

import pytest
import yaml
from running import CHECKOUT

from lab import HostSpec

pytestmark = pytest.mark.full

SKIPPED = yaml.safe_load((CHECKOUT / "lab" / "variables.yml").read_text())["infiniband_skip_host_checks"]
INBOX = {"infiniband_stack": "inbox", "infiniband_skip_host_checks": SKIPPED}


def test_the_role_installs_it_where_asked_and_a_second_run_sends_nothing(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"), HostSpec("node02"))
    host, other = cluster.hosts.values()
    asked = {"node01": {"infiniband_install_command": True, "infiniband_command_path": "/opt/site/bin/ibkit"}}

    def play(*arguments):
        tasks = [{"ansible.builtin.import_role": {"name": "ibkit.infiniband.infiniband"}}]
        return ansible.play(cluster, tasks, *arguments, variables=INBOX, host_variables=asked)

    assert play("--check", "--diff").says("/opt/site/bin/ibkit") and not host.exists("/opt/site")
    play()
    assert "--skip-checks" in host.run("/opt/site/bin/ibkit host").stdout
    assert other.run("find /usr/local/bin /var/cache/ibkit/bin -name 'ibkit*'").stdout == ""
    files = "stat -c '%i %y' /opt/site/bin/ibkit /var/cache/ibkit/bin/ibkit-*"
    before = host.run(files).stdout
    assert set(play().recap("changed").values()) == {0}
    assert host.run(files).stdout == before

    asked["node01"] = {"infiniband_exclude_devices": ["mlx5_7"]}
    play()
    assert "--exclude mlx5_7" in host.run("/opt/site/bin/ibkit host").stdout and not host.exists("/usr/local/bin/ibkit")


def test_it_gives_the_runs_verdict_until_a_run_has_no_plan(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"), HostSpec("node02"), fabric=True)
    host = cluster.hosts["node01"]
    host.run("apt-get update && apt-get install --yes infiniband-diags")
    host.write("/root/ibkit", (CHECKOUT / "build" / "bin" / "ibkit").read_bytes(), 0o755)
    (ansible.folder / "plan.csv").write_text(cluster.fabric.cable_list())
    cluster.fabric.pull(("leaf01", 21))
    cluster.fabric.swap(("leaf02", 21), ("leaf02", 22))
    cluster.fabric.start_manager("spine01")
    variables = {
        "infiniband_expected_topology": "plan.csv",
        "infiniband_acknowledged": [{"node": "leaf01", "port": 21}],
        "infiniband_fabric_options": {"m_key": "0x77aa"},
    }

    ansible.play(cluster, "ibkit.infiniband.discover", "--check", variables=variables, status=None)
    assert not host.exists("/var/lib/ibkit/command")
    run = ansible.play(cluster, "ibkit.infiniband.discover", variables=variables, status=2)
    assert set(run.recap("changed").values()) == {0} and not host.exists("/usr/local/bin/ibkit")
    plans = "stat -c %a /var/cache/ibkit/uploads/*/plan.csv /var/lib/ibkit/command/expected/plan.csv"
    assert host.run(plans).stdout.split() == ["600", "600"]
    stored = host.read("/var/lib/ibkit/command/scan")
    assert '"host":"node02"' in stored and '"interface":"ib0"' in stored and "77aa" not in stored

    files = "find /etc /var/lib/ibkit /var/cache/ibkit -type f -printf '%p %T@\\n' | sort"
    before = host.run(files).stdout
    text = host.run("/root/ibkit scan", check=False).stdout
    assert "Verdict: fail (1 error)" in text and "Acknowledged: 1" in text and "had an M_Key" in text
    assert "error: " not in host.run("/root/ibkit scan --no-last-run", check=False).stdout
    assert host.run(files).stdout == before

    ansible.play(cluster, "ibkit.infiniband.discover")
    assert "error: " not in host.run("/root/ibkit scan", check=False).stdout
    assert not host.exists("/var/lib/ibkit/command/expected/plan.csv")
