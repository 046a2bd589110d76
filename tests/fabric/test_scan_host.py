"""Hosts that cannot scan. The real libibumad sees a /sys/class and a /dev of the test's own making."""

import json
import shutil
import subprocess

import pytest
from running import CHECKOUT

from lab.fabric import fat_tree

# Without capabilities, even root is bound by a file's mode.
ENTER = 'mount --bind "$1/class" /sys/class && mount --bind "$1/dev" /dev && exec setpriv --bounding-set=-all "$2" "$3"'


def adapter(name, *link_layers, up=True):
    """The files that libibumad reads of a device."""
    files = {"node_type": "1: CA", "node_guid": "0c42:a103:0000:0010", "sys_image_guid": "0c42:a103:0000:0010"}
    for number, link_layer in enumerate(link_layers, 1):
        port = dict.fromkeys(("lid", "lid_mask_count", "sm_lid", "sm_sl", "cap_mask"), "0") | {
            "link_layer": link_layer,
            "state": "4: ACTIVE" if up else "1: DOWN",
            "phys_state": "5: LinkUp" if up else "2: Polling",
            "rate": "400 Gb/sec (4X NDR)",
            "gids/0": f"fe80:0000:0000:0000:0c42:a103:0000:00{name[-1]}{number}",
            "pkeys/0": "0xffff",
        }
        files |= {f"ports/{number}/{file}": text for file, text in port.items()}
    return {f"class/infiniband/{name}/{file}": text for file, text in files.items()}


def umad(name, port):
    files = {"abi_version": "5", "umad0/ibdev": name, "umad0/port": str(port)}
    return {f"class/infiniband_mad/{file}": text for file, text in files.items()}


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text + "\n")


def within(root, binary, argument):
    program = CHECKOUT / "build/bin" / binary
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", ENTER, "sh", root, program, argument]


@pytest.fixture
def refusal(tmp_path):
    def run(files, env=None, **options):
        shutil.rmtree(tmp_path)
        write(tmp_path, {"class/other": "", "dev/other": "", **files})
        for device in tmp_path.glob("dev/infiniband/*"):
            device.chmod(0)
        command = within(tmp_path, "ib_fabric", "-")
        arguments = json.dumps({**options, "fail_on": "never"})
        done = subprocess.run(command, input=arguments, env=env, capture_output=True, text=True, timeout=60)
        assert done.returncode == 1 and done.stdout, done
        result = json.loads(done.stdout)
        assert result["failed"] and "verdict" not in result
        return result["msg"]

    return run


def test_no_adapter(refusal):
    assert "no InfiniBand adapter" in refusal({})


def test_no_libibumad(refusal, tmp_path):
    message = refusal({"lib/libibumad.so.3": ""}, env={"LD_LIBRARY_PATH": str(tmp_path / "lib")})
    assert "Install the package libibumad3" in message


def test_ib_umad_is_not_loaded(refusal):
    assert "modprobe ib_umad" in refusal(adapter("mlx5_0", "InfiniBand"))


def test_no_permission(refusal):
    message = refusal(adapter("mlx5_0", "InfiniBand") | umad("mlx5_0", 1) | {"dev/infiniband/umad0": ""})
    assert "No permission" in message and "become: true" in message


def test_a_container_without_the_device(refusal):
    assert "pass the umad devices in" in refusal(adapter("mlx5_0", "InfiniBand") | umad("mlx5_0", 1))


def test_port_is_down(refusal):
    message = refusal(adapter("mlx5_0", "InfiniBand", up=False) | umad("mlx5_0", 1))
    assert "is down" in message and "mlx5_0 port 1" in message


def test_never_takes_an_ethernet_port(refusal):
    """Field fault: Ethernet ports are taken for InfiniBand."""
    assert "Every port is Ethernet" in refusal(adapter("mlx4_0", "Ethernet"))
    assert "is down" in refusal(adapter("mlx5_0", "Ethernet") | adapter("mlx5_1", "InfiniBand", up=False))
    mixed = adapter("mlx4_0", "Ethernet", "InfiniBand")
    assert "mlx4_0 port 2 has no management device" in refusal(mixed)
    assert "port 1 is Ethernet" in refusal(mixed, device="mlx4_0", port=1)


def test_scans_past_an_active_ethernet_port(start_fabric):
    """Field fault: Ethernet ports are taken for InfiniBand."""
    fabric = start_fabric(fat_tree(4))
    fabric.start_manager()
    write(fabric.folder / "extra/sys", adapter("bnxt0", "Ethernet"))
    # ibsim's preload adds its own device to the folder named after the process.
    command = ["sh", "-c", 'cp -r extra "sys-$$" && exec "$0" -', CHECKOUT / "build/bin/ib_fabric"]
    assert json.loads(fabric.run(*command, input="{}").stdout)["verdict"] == "pass"
    assert "is Ethernet" in fabric.run(*command, input='{"device": "bnxt0"}', check=False).stdout


def test_the_command_tells_a_user_to_take_sudo(tmp_path):
    write(tmp_path, adapter("mlx5_0", "InfiniBand") | umad("mlx5_0", 1) | {"dev/infiniband/umad0": ""})
    (tmp_path / "dev/infiniband/umad0").chmod(0)
    done = subprocess.run(within(tmp_path, "ibkit", "scan"), capture_output=True, text=True, timeout=60)
    assert done.returncode == 3 and "with sudo" in done.stderr and "become" not in done.stderr
