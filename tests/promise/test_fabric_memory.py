"""ib_fabric's options for what changed on purpose between two scans."""

import json

from fabric_files import call, checks, snapshot_of, unplug

from lab.fabric import fat_tree


def test_accept_removed_and_links_restarted(tmp_path):
    wiring, source, snapshot = fat_tree(8, hosts_per_leaf=4), tmp_path / "source.json", tmp_path / "fabric.json"

    def scan(downs, **options):
        source.write_text(json.dumps(snapshot_of(wiring, {("leaf01", 21): {"link_downed": downs}})))
        return checks(call(source=source, snapshot=snapshot, **options))

    scan(0, since=snapshot)
    unplug(wiring, "node08")
    scan(1, links_restarted="all")

    assert scan(1, since=snapshot) == ["node_missing"]
    assert scan(1, since=snapshot, accept_removed=["node08"]) == []
