import dataclasses
import json
import os
import re
import subprocess

import pytest
from running import CHECKOUT, largest_size_of, succeed

from lab import CardSpec
from lab.spec import CONNECTX3


def facts_of_tree(tree, **options):
    """The binary's view of a captured tree, mounted over /sys/class in a namespace of its own."""
    script = 'mount --bind "$1/class" /sys/class && exec "$2" -'
    command = ["unshare", "--mount", "--net", "sh", "-c", script, "sh", tree, CHECKOUT / "build" / "bin" / "ib_facts"]
    done = subprocess.run(command, input=json.dumps(options), capture_output=True, text=True, check=True, timeout=60)
    return {device["name"]: device for device in json.loads(done.stdout)["ansible_facts"]["infiniband"]["devices"]}


def reported(devices, parts):
    """What the facts say of the file DEVICE/..., in that file's own terms."""
    device = devices[parts[0]]
    if parts[1] != "ports":
        key = {"board_id": "psid", "fw_ver": "firmware_version", "hca_type": "model"}.get(parts[1], parts[1])
        return device[key]
    [port] = [port for port in device["ports"] if port["number"] == int(parts[2])]
    if parts[3] == "rate":
        return f"{port['rate_gbps']} Gb/sec ({' '.join(filter(None, [str(port['lanes']) + 'X', port['speed']]))})"
    if "counters" in parts[3]:
        return port[parts[3].removesuffix("_ext")][parts[4]]
    return port["physical_state" if parts[3] == "phys_state" else parts[3]]


def expected(name, text):
    if name == "node_guid":
        return "0x" + text.replace(":", "")
    if name in ("state", "phys_state", "link_layer"):
        return text.split()[-1].lower()
    if name in ("board_id", "fw_ver", "hca_type", "rate"):
        return text
    return int(text) if text.isdigit() else None


@pytest.mark.parametrize("name", ["h100", "node-exporter", "procfs"])
def test_every_file_of_a_captured_tree_is_read(sample, name):
    tree = sample(f"sysfs/{name}")
    devices = facts_of_tree(tree)
    top = tree / "class" / "infiniband"
    files = [path for path in top.rglob("*") if path.is_file() and path.name != "lifespan"]
    assert len(files) > 50
    assert sorted(devices) == sorted(path.name for path in top.iterdir())
    for path in files:
        assert reported(devices, path.relative_to(top).parts) == expected(path.name, path.read_text().strip()), path
    assert {(device["pci_address"], device["pcie"]) for device in devices.values()} == {(None, None)}


def test_excluded_devices_are_left_out(sample):
    assert list(facts_of_tree(sample("sysfs/h100"), exclude=["mlx5_?"])) == ["mlx5_bond_0"]


def test_a_counter_that_cannot_be_read_is_unknown_and_an_excluded_one_is_never_opened(tmp_path):
    """Field fault: Reading a counter fails, and does harm."""
    counters = {name: tmp_path / "class/infiniband" / name / "ports/1/counters" for name in ("mlx5_0", "mlx5_1")}
    for folder in counters.values():
        folder.mkdir(parents=True)
        (folder / "link_downed").write_text("3\n")
    (counters["mlx5_0"] / "symbol_error").symlink_to("/proc/self/clear_refs")  # Reading it gives EINVAL.
    for path in (counters["mlx5_1"] / "symbol_error", counters["mlx5_1"].parent / "state"):
        os.mkfifo(path)  # Opening it never returns.

    devices = facts_of_tree(tmp_path, exclude=["mlx5_1"])

    assert list(devices) == ["mlx5_0"]
    assert devices["mlx5_0"]["ports"][0]["counters"] == {"link_downed": 3, "symbol_error": None}


def test_a_host_without_adapters_gives_an_empty_list(tmp_path):
    (tmp_path / "class").mkdir()
    assert facts_of_tree(tmp_path) == {}


def test_reads_a_host_with_an_infiniband_and_an_ethernet_port(start_host):
    host = start_host(cards=[CardSpec(ports=2, ethernet_ports=[2], pcie_width=8)])
    host.run("rm /lab/sys/class/infiniband/mlx5_0/ports/1/lid")

    result = succeed(host, "ib_facts")

    facts = result["ansible_facts"]["infiniband"]
    first, second = facts["devices"]
    assert not result["changed"]
    assert (first["pci_address"], first["psid"], first["firmware_version"]) == (
        "0000:41:00.0",
        "MT_0000000228",
        "20.30.1004",
    )
    assert first["pcie"] == {"speed_gts": 16.0, "width": 8}
    [port] = first["ports"]
    assert (port["link_layer"], port["state"], port["rate_gbps"], port["interface"]) == (
        "infiniband",
        "active",
        200,
        "ib0",
    )
    assert port["counters"]["symbol_error"] == 0
    assert port["lid"] is None
    assert second["ports"][0]["link_layer"] == "ethernet"
    assert [interface["name"] for interface in facts["interfaces"]] == ["ib0"]
    assert facts["default_ipv4"] == {"address": "192.168.121.2", "interface": "eth0"}
    assert (facts["os"]["family"], facts["kernel"], facts["driver"]["stack"]) == ("Debian", "6.1.0-18-amd64", "inbox")


@pytest.mark.parametrize("driver_loaded", [True, False])
def test_infiniband_cards_are_told_from_ethernet_ones(start_host, driver_loaded):
    ethernet, mixed, either = "0000:21:00.0", "0000:41:00.0", "0000:61:00.0"
    cards = [
        CardSpec(pci_address=ethernet, ethernet_ports=[1]),
        CardSpec(pci_address=mixed, ports=2, ethernet_ports=[1]),
        dataclasses.replace(CONNECTX3, pci_address=either, ethernet_ports=[1]),
    ]
    host = start_host(cards=cards, driver_loaded=driver_loaded)

    def read(**options):
        return succeed(host, "ib_facts", **options)["ansible_facts"]["infiniband"]

    facts = read()
    assert facts["cards"] == [ethernet, mixed, either]
    assert facts["infiniband_cards"] == ([mixed] if driver_loaded else [mixed, either])
    assert read(exclude=["41:00.0", either])["infiniband_cards"] == [mixed]
    assert read(exclude=["0000:41:00.?", either])["infiniband_cards"] == []
    if driver_loaded:
        assert read(exclude=["mlx?_*"])["infiniband_cards"] == []


def test_a_host_without_a_card_has_no_infiniband_cards(start_host):
    facts = succeed(start_host(cards=[]), "ib_facts")["ansible_facts"]["infiniband"]
    assert (facts["devices"], facts["cards"], facts["infiniband_cards"]) == ([], [], [])


def test_starts_without_libmnl_and_says_what_is_unknown(start_host):
    host = start_host()
    host.run("rm /usr/lib/*/libmnl.so.0*")
    result = succeed(host, "ib_facts")
    assert len(result["ansible_facts"]["infiniband"]["devices"]) == 1
    assert result["ansible_facts"]["infiniband"]["default_ipv4"] is None
    assert "libmnl" in result["warnings"][0]


def test_the_binaries_link_nothing_but_glibc():
    binaries = list((CHECKOUT / "build" / "bin").iterdir())
    assert binaries
    for binary in binaries:
        dynamic = subprocess.run(
            ["readelf", "-d", binary], capture_output=True, text=True, check=True, timeout=60
        ).stdout
        needed = {line.split("[")[1].split(".")[0] for line in dynamic.splitlines() if "(NEEDED)" in line}
        assert needed <= {"libc", "libm", "libdl", "libpthread", "librt", "ld-linux-x86-64", "ld-linux-aarch64"}
        assert "PATH)" not in dynamic
        assert binary.stat().st_size < largest_size_of(binary.name)


def test_the_binaries_are_hardened():
    for binary in (CHECKOUT / "build" / "bin").iterdir():
        elf = subprocess.check_output(["readelf", "--wide", "--segments", "--dynamic", "--dyn-syms", binary], text=True)
        signs = [r"GNU_RELRO", r"Flags:.* NOW.* PIE", r"GNU_STACK.* RW ", r"__stack_chk_fail", r"__\w+_chk@"]
        assert [sign for sign in signs if not re.search(sign, elf)] == [], binary
        assert " RWE " not in elf
