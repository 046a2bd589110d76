"""ib_tuning beside the real kernel, PAM, systemd and udev."""

import pytest
from running import succeed

DESCRIPTIONS = "node01 ibstub_0\nnode01 ibstub_1\n"
READ_DESCRIPTIONS = "cat /sys/class/infiniband/*/node_desc"


@pytest.fixture(scope="module")
def guest(start_shared_guest):
    return start_shared_guest()


def converge(guest, **options):
    predicted = succeed(guest, "ib_tuning", check=True, **options)
    assert succeed(guest, "ib_tuning", **options)["changes"] == predicted["changes"] != []
    assert not succeed(guest, "ib_tuning", **options)["changed"]


def lock_limits(guest):
    """Of a login by a user and by root, and of a service."""
    logins = "su - operator1 -c 'ulimit -l'; su - root -c 'ulimit -l'"
    return guest.run(f"{logins}; systemd-run --quiet --pipe sh -c 'ulimit -l'").stdout.split()


def wait_for_descriptions(guest):
    guest.run(f"for try in $(seq 100); do {READ_DESCRIPTIONS} | grep -qv ^node01 || break; sleep 0.3; done")
    return guest.run(READ_DESCRIPTIONS).stdout


@pytest.mark.full
def test_logins_and_services_get_the_memory_lock_limit(guest):
    before = lock_limits(guest)
    converge(guest, memlock=123456)
    assert lock_limits(guest) == ["123456"] * 3
    converge(guest, memlock="absent")
    assert lock_limits(guest) == before
    converge(guest, memlock="unlimited")
    assert lock_limits(guest) == ["unlimited"] * 3


def test_adapters_are_described_now_and_when_they_appear_again(guest):
    converge(guest, node_descriptions=True)
    assert guest.run(READ_DESCRIPTIONS).stdout == DESCRIPTIONS

    guest.run("rmmod ibstub && modprobe ibstub")

    assert wait_for_descriptions(guest) == DESCRIPTIONS
    converge(guest, node_descriptions=False)
    assert guest.run("find /etc /usr/local/libexec -name '*node-descriptions*' -o -name ib_tuning").stdout == ""


@pytest.mark.full
def test_both_are_back_after_a_reboot(guest):
    succeed(guest, "ib_tuning", memlock="unlimited", node_descriptions=True)

    guest.reboot()

    assert wait_for_descriptions(guest) == DESCRIPTIONS
    assert lock_limits(guest) == ["unlimited"] * 3
