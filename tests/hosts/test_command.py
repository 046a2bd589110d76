"""The command ibkit on a lab host: its installation, what a bring-up leaves for it, and `ibkit host`."""

import json

import pytest
from running import CHECKOUT, succeed

from lab import CardSpec, HostSpec

BINARY = (CHECKOUT / "build" / "bin" / "ibkit").read_bytes()
SENT, INSTALLED, STORED = "/root/ibkit", "/usr/local/bin/ibkit", "/var/lib/ibkit/command"
CARDS = [CardSpec(), CardSpec(pci_address="0000:42:00.0")]
NO_MEMORY = {"skip_checks": ["memory_registration", "memory_lock"]}


@pytest.fixture(scope="module")
def cluster(start_shared_cluster):
    cluster = start_shared_cluster(HostSpec("node01", cards=CARDS))
    host = cluster.hosts["node01"]
    host.run("modprobe ib_uverbs")
    host.write(SENT, BINARY, 0o755)
    for name in ("ibnetdiscover.txt", "cables.csv"):
        host.write(f"/root/{name}", (CHECKOUT / "examples" / name).read_bytes())
    return cluster


@pytest.fixture
def host(cluster):
    host = cluster.hosts["node01"]
    host.run(["rm", "-rf", INSTALLED, STORED])
    return host


def set_up(host, *wrapper, check=False, **options):
    arguments = json.dumps({**options, "_ansible_check_mode": check})
    return json.loads(host.run([*wrapper, SENT, "-"], input=arguments, check=False).stdout)


def run(host, *words, status):
    done = host.run([SENT, *words], check=False)
    assert done.returncode == status, done
    return done.stdout + done.stderr


def test_check_mode_predicts_the_install_and_a_second_run_changes_nothing(host):
    options = {"host_options": NO_MEMORY, "scan": {"options": {}}}
    predicted = set_up(host, check=True, **options)
    assert predicted["changed"] and not host.exists(INSTALLED) and not host.exists(STORED)
    assert set_up(host, **options) == predicted
    assert host.run([INSTALLED, "host"]).stdout.endswith("Verdict: pass\n")
    assert not set_up(host, **options)["changed"]

    host.write(INSTALLED, BINARY + b"another release", 0o755)
    assert set_up(host, **options)["changes"] == [f"write {INSTALLED}"]


@pytest.mark.parametrize("stranger", ["cp /bin/true {}", "ln -s /bin/true {}", "mkdir {}", "echo ibkit.infiniband >{}"])
def test_a_strangers_file_stays(host, stranger):
    host.run(stranger.format(INSTALLED))
    before = host.run(["stat", "-c", "%i %s %F", INSTALLED]).stdout
    result = set_up(host)
    assert not result["changed"] and "failed" not in result and "something else is at" in result["warnings"][0]
    assert host.run(["stat", "-c", "%i %s %F", INSTALLED]).stdout == before


def test_a_read_only_folder_only_warns_and_the_settings_are_kept_all_the_same(host):
    read_only = ["unshare", "--mount", "sh", "-c", 'mount --bind -o ro /usr/local /usr/local && exec "$@"', "sh"]
    for check in (True, False):
        result = set_up(host, *read_only, check=check, scan={"options": {}})
        assert not result["changed"] and "failed" not in result and "Read-only" in result["warnings"][0]
    assert host.exists(f"{STORED}/scan")


def test_a_file_meets_the_last_runs_plan_only_when_asked_and_a_run_without_one_removes_it(host):
    scan = ["scan", "--source", "/root/ibnetdiscover.txt"]
    assert "No bring-up has scanned" in run(host, *scan, "--last-run", status=3)
    host.run("cp /root/cables.csv /tmp/uploaded.csv")
    options = {"expected": "/tmp/uploaded.csv", "acknowledged": [{"node": "leaf02"}]}
    set_up(host, install=False, scan={"run": "2026-03-04T05:06:07.000000Z", "options": options})
    host.run("rm /tmp/uploaded.csv")

    assert "swapped" not in run(host, *scan, status=1)
    text = run(host, *scan, "--last-run", status=2)
    assert "swapped" in text and "bring-up of 2026-03-04 05:06" in text and "(1 error)" in text
    assert "(2 errors)" in run(host, *scan, "--last-run", "--acknowledged=", status=2)

    set_up(host, install=False, scan={"options": {}})
    assert "swapped" not in run(host, *scan, "--last-run", status=1)
    assert host.run(["find", STORED, "-type", "f"]).stdout.split() == [f"{STORED}/scan"]


def test_only_root_can_read_the_stored_plan(host):
    scan = {"options": {"expected": "/root/cables.csv"}}
    set_up(host, scan=scan)
    host.run(["chmod", "644", f"{STORED}/expected/cables.csv"])
    set_up(host, scan=scan)
    done = host.run(["runuser", "-u", "nobody", "--", INSTALLED, "scan", "--source", "-", "--last-run"], check=False)
    assert done.returncode == 3 and "Only root can read the last bring-up's plan" in done.stderr


def test_the_facts_tell_of_an_installation_even_if_it_had_no_settings(host):
    def has_settings():
        return succeed(host, "ib_facts")["ansible_facts"]["infiniband"]["has_command_settings"]

    assert not has_settings()
    set_up(host, host_options={})
    assert has_settings()


def test_a_chosen_port_gets_the_subnet_managers_of_its_own_fabric(host):
    first, second = (
        "0x" + host.read(f"/sys/class/infiniband/{device}/ports/1/gids/0").strip().replace(":", "")[16:]
        for device in ("mlx5_0", "mlx5_1")
    )
    # This host cannot scan, but a faulty GUID is refused before that, and so shows whose managers were taken.
    fabrics = [{"number": 1, "options": {"guid": "0x99", "managers": ["of one"]}}]
    fabrics.append({"number": 2, "options": {"guid": second, "managers": ["of two"]}})
    set_up(host, install=False, scan={"options": {}, "fabrics": fabrics})
    for flags in (["--guid", second], ["--device", "mlx5_1"], ["--device", "mlx5_1", "--port", "1"]):
        text = run(host, "scan", *flags, status=3)
        assert "of two" in text and "managers are left out" not in text
    for flags in (["--guid", first], ["--device", "mlx5_0"], ["--port", "1"]):
        text = run(host, "scan", *flags, status=3)
        assert "of two" not in text and "managers are left out" in text


def test_the_first_releases_files_open_and_a_later_releases_are_neither_read_nor_replaced(host):
    formats = CHECKOUT / "tests" / "formats" / "1" / "host"
    for file in (formats / STORED[1:]).rglob("*"):
        if file.is_file():
            host.write(f"/{file.relative_to(formats)}", file.read_bytes())
    text = run(host, "scan", "--source", "/root/ibnetdiscover.txt", "--last-run", status=2)
    assert "swapped" in text and "Acknowledged: 1" in text
    assert "--exclude mlx5_1" in run(host, "host", status=0)
    assert "For fabric 2, give --guid 0x0c42a10300000099" in run(host, "scan", status=3)

    for name, command, options in (("scan", "scan", {"scan": {"options": {}}}), ("host", "host", {"host_options": {}})):
        host.write(f"{STORED}/{name}", "ibkit command options 2\n")
        assert "later release" in run(host, command, status=3) and "later release" in set_up(host, **options)["msg"]
        host.write(f"{STORED}/{name}", "ibkit command options 1\n{")
        assert "is damaged" in run(host, command, status=3)
        assert "failed" not in set_up(host, **options)


def test_the_host_is_checked_as_the_last_bring_up_did_unless_flags_say_otherwise(host):
    host.change_card("0000:42:00.0", pcie_width=8)
    try:
        set_up(host, host_options={**NO_MEMORY, "exclude": "mlx5_1"})
        assert "--exclude mlx5_1" in run(host, "host", status=0)
        assert "Verdict: pass" in host.run(["runuser", "-u", "nobody", "--", INSTALLED, "host"]).stdout
        assert "error: " in run(host, "host", "--exclude=", status=2)
        result = json.loads(run(host, "host", "--no-last-run", "--json", status=2))
        assert "pcie" in [finding["check"] for finding in result["findings"]]
    finally:
        host.change_card("0000:42:00.0", pcie_width=16)


@pytest.mark.full
def test_a_program_that_hangs_costs_one_check_and_drains_no_node(host):
    set_up(host, host_options=NO_MEMORY)
    host.write("/root/slow/modinfo", "#!/bin/sh\nexec sleep 600\n", 0o755)
    slowly = ["env", "PATH=/root/slow:/usr/bin:/bin", INSTALLED, "host"]
    done = host.run(slowly, check=False)
    assert done.returncode == 1 and "modinfo did not end" in done.stdout
    assert host.run([*slowly, "--time-limit", "1"], check=False).returncode == 3


def test_a_host_that_cannot_scan_is_told_what_to_do(host):
    text = run(host, "scan", status=3)
    assert "Install the package libibumad3" in text and "--source FILE" in text
