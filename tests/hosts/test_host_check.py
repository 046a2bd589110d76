"""ib_host_check on container hosts. Memory and pings need a real kernel: see tests/kernel."""

import pytest
from running import call, refuse, succeed

from lab import BASE_URL, CardSpec, HostSpec

CARD = "0000:41:00.0"
NO_MEMORY = {"skip_checks": ["memory_registration", "memory_lock"]}


def check(host, **options):
    result = succeed(host, "ib_host_check", **{**NO_MEMORY, **options})
    assert not result["changed"]
    return result


def found(result):
    return [(finding["check"], finding["severity"]) for finding in result["findings"]]


@pytest.fixture(scope="module")
def host(start_shared_cluster):
    cards = [CardSpec(ports=2, ethernet_ports=[2])]
    host = start_shared_cluster(HostSpec("node01", cards=cards)).hosts["node01"]
    host.run("modprobe ib_uverbs")
    return host


def test_a_sound_host_passes_and_is_told_what_was_not_checked(host):
    result = check(host, rate_gbps=200, fail_on="warning")

    assert (result["verdict"], result["findings"]) == ("pass", [])
    assert {each["check"] for each in result["not_checked"]} == {
        "memory_registration",
        "memory_lock",
        "address",
        "peer",
    }
    assert check(host, rate_gbps=200, fail_on="warning", check=True) == result


@pytest.mark.parametrize(
    ("fault", "cure", "finding", "cause"),
    [
        ({"port_state": "down"}, {"port_state": "active"}, "port_state", "cable"),
        ({"port_state": "init"}, {"port_state": "active"}, "port_state", "no subnet manager"),
        ({"lanes": 1}, {"lanes": 4}, "port_rate", "Lanes are missing"),
        ({"pcie_width": 8}, {"pcie_width": 16}, "pcie", "Reseat"),
    ],
)
def test_a_fault_is_one_finding_with_its_cause(host, fault, cure, finding, cause):
    host.change_card(CARD, **fault)
    try:
        result = check(host, rate_gbps=200)
    finally:
        host.change_card(CARD, **cure)

    assert (result["verdict"], found(result)) == ("fail", [(finding, "error")])
    [only] = result["findings"]
    assert cause in only["message"]
    assert (only["device"], only.get("port")) == ("mlx5_0", None if finding == "pcie" else 1)


def test_the_task_fails_only_as_asked_and_keeps_its_findings(host):
    warned = {"skip_checks": ["memory_lock"]}  # The host has no libibverbs.
    assert found(check(host, **warned, fail_on="error")) == [("memory_registration", "warning")]
    assert "libibverbs is not installed" in refuse(host, "ib_host_check", **warned, fail_on="warning")

    result = call(host, "ib_host_check", **warned, addresses=["10.9.0.1/24"], fail_on="error")

    assert result["failed"] and "10.9.0.1/24" in result["msg"]
    assert found(result) == [("address", "error"), ("memory_registration", "warning")]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"peers": ["node02"]}, "node02"),
        ({"addresses": ["10.0.0.1/33"]}, "10.0.0.1/33"),
        ({"memlock": "8G"}, "8G"),
        ({"user": "--help"}, "--help"),
        ({"modules": ["../kernel"]}, "../kernel"),
        ({"rate_gbps": 0}, "rate_gbps"),
    ],
)
def test_bad_input_is_refused(host, options, named):
    assert named in refuse(host, "ib_host_check", **options)


def test_a_host_without_its_driver_is_told_which_modules_it_lacks(start_host):
    result = check(start_host(driver_loaded=False, driver_in_initramfs=False))

    messages = " ".join(finding["message"] for finding in result["findings"])
    assert result["verdict"] == "fail"
    assert f"{CARD} has no RDMA device: mlx5_ib is not loaded" in messages and "ib_ipoib is not loaded" in messages


@pytest.mark.full
def test_an_installed_driver_that_is_not_the_loaded_one_is_an_error(start_host):
    """Field fault: OFED is installed but the kernel's own module is in use."""
    host = start_host()
    succeed(host, "ib_repo", mirror=f"{BASE_URL}/repo")
    assert succeed(host, "ib_ofed", allow_reload=False)["reboot_required"]

    [finding] = [finding for finding in check(host)["findings"] if finding["check"] == "driver"]

    assert finding["severity"] == "error" and "the kernel's own driver" in finding["message"]
    host.reboot()
    assert check(host)["verdict"] == "pass"
