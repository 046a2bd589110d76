"""The nightly check finds the file of our own master subnet manager."""

import json

import pytest
from managing import opensm

from lab import HostSpec

FILE = "/etc/opensm/partitions.conf"
TENANTS = "Default=0x7fff, ipoib: ALL=full;\nred=0x10: ALL_CAS=full;\n"


@pytest.mark.full
def test_the_ports_keys_are_compared_with_the_masters_file(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"), HostSpec("node02"), fabric=True)
    manager = cluster.hosts["node01"]
    opensm(manager, partitions_conf=TENANTS, options={"sweep_interval": 0})

    def check(status):
        options = {"variables": {"infiniband_health_check_hosts": False}, "groups": {"ib_subnet_managers": ["node01"]}}
        run = ansible.play(cluster, "ibkit.infiniband.health", status=status, **options)
        return run, json.loads((ansible.folder / "infiniband-report" / "health" / "report.json").read_text())

    assert "partition_config" in check(0)[1]["fabrics"][0]["checked"]

    manager.write(FILE, TENANTS.replace("0x10", "0x11"))
    (finding,) = check(2)[1]["findings"]
    assert finding["check"] == "pkey_mismatch" and f"{FILE}: 0x0010 is not meant for node01" in finding["message"]

    manager.write(FILE, TENANTS.replace("0x10", "0x1g"))
    run, report = check(0)
    assert run.says(f"{FILE}, line 2")
    assert [one["change"] for one in report["previous"]["differences"]] == ["unchecked"]
