"""The options and results by which ib_opensm goes by fabric."""

from managing import guid_of, opensm, pids

from lab import CardSpec, HostSpec


def test_exclusions_agreed_prefixes_and_preparing(start_cluster):
    cards = [CardSpec(pci_address=f"0000:{number}1:00.0", subnet=number) for number in (1, 2, 3)]
    cluster = start_cluster(HostSpec("node01", cards=cards), fabric=True)
    host = cluster.hosts["node01"]
    cluster.fabric.start_manager("spine05")
    host.run("modprobe -r ib_umad")

    assert opensm(host, state="prepared")["changes"] == ["load ib_umad"] and not host.exists("/usr/sbin/opensm")
    opensm(host, state="installed")
    agreed = {guid_of(host, "mlx5_1"): "0xfe80000000000009"}
    result = opensm(host, check=True, exclude=["mlx5_0"], subnet_prefixes=agreed)

    assert {each["guid"]: each["subnet_prefix"] for each in result["instances"]} == agreed and not pids(host)
    assert [(each["device"], each["master"]["ours"]) for each in result["left_alone"]] == [("mlx5_2", False)]
