import pytest

from lab import BASE_URL, HostSpec

# The burn waits until the controller has read the progress once.
FLINT = """#!/bin/sh
case "$*" in *burn) timeout 300 sh -c 'until [ -s /tmp/seen ]; do sleep 0.1; done';; esac
exec mstflint "$@"
"""
SED = """#!/bin/sh
case "$*" in */run/ibkit/progress/*) /usr/bin/sed "$@" | tee -a /tmp/seen;; *) exec /usr/bin/sed "$@";; esac
"""


@pytest.mark.full
def test_a_long_burn_shows_its_progress_through_sudo(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"))
    host = cluster.hosts["node01"]
    host.run("apt-get update && apt-get install -y mstflint")
    host.write("/usr/local/bin/flint", FLINT, 0o755)
    host.write("/usr/local/bin/sed", SED, 0o755)
    task = {"ibkit.infiniband.ib_hca_fw": {"images": [f"{BASE_URL}/firmware/fw-ConnectX6-20_31_1014.bin"]}}

    run = ansible.play(cluster, [task], "--become", "--extra-vars=ansible_user=operator1")

    assert run.says("progress: [node01]") and run.says("burning 1 card")
    assert run.recap("changed") == {"node01": 1}
    assert not host.exists("/run/ibkit/progress/ib_hca_fw")
