import json
import subprocess
from contextlib import contextmanager
from dataclasses import replace

import pytest
from running import call, install, refuse, succeed

from lab import CONNECTX3, CardSpec, HostSpec

BY_OFFSET = {"iface": "ib0", "offset": -3064461568, "prefix": 17}
ADDRESS = "10.0.128.2/17"
FILES = {
    "ifupdown": "/etc/network/interfaces.d/ib0.cfg",
    "ifcfg": "/etc/sysconfig/network-scripts/ifcfg-ib0",
    "networkmanager": "/etc/NetworkManager/system-connections/ibkit-ib0.nmconnection",
}
each_backend = pytest.mark.parametrize("backend", list(FILES))


@pytest.fixture
def start_for(start_host):
    def start(backend, **fields):
        host = start_host(image="debian" if backend == "ifupdown" else "rhel", **fields)
        host.write("/etc/modules-load.d/ipoib.conf", "ib_ipoib\n")
        install(host, "ib_ipoib")
        return host

    return start


@pytest.fixture(scope="module")
def untouched(start_shared_cluster):
    """Ports ib0 and ib1 on enhanced IPoIB, and an Ethernet port."""
    cards = [CardSpec(ports=2), CardSpec(pci_address="0000:81:00.0", ethernet_ports=[1])]
    host = start_shared_cluster(HostSpec("node01", cards=cards)).hosts["node01"]
    install(host, "ib_ipoib")
    return host


def configure(host, backend="auto", *, check=False, allow_disconnect=False, **item):
    options = {"backend": backend, "allow_disconnect": allow_disconnect}
    return succeed(host, "ib_ipoib", check=check, diff=True, interfaces=[{"name": "ib0", **item}], **options)


def live(host, name="ib0"):
    [link] = json.loads(host.run(["ip", "-json", "link", "show", name]).stdout)
    mode = host.read(f"/sys/class/net/{name}/mode").strip()
    return "UP" in link["flags"], mode, link["mtu"], sorted(host.addresses(name))


def state(host, *more_folders):
    """The interfaces, and every file that the module could have a reason to write."""
    folders = " ".join(["/etc /usr/local /var/lib/ibkit /var/cache /run/network", *more_folders])
    return host.run(f"ip -brief address; find {folders} -printf '%p %C@\\n' 2>&1 | sort").stdout


@contextmanager
def ssh_connection(host, address):
    script = f"exec 3<>/dev/tcp/{address}/22; head -1 <&3; read"
    with subprocess.Popen(host.command(["bash", "-c", script]), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as held:
        assert held.stdout.readline().startswith(b"SSH-")
        yield


@each_backend
def test_configures_as_predicted_then_changes_nothing_and_survives_a_reboot(start_for, backend):
    host = start_for(backend, cards=[CardSpec(connected_mode=True)])
    options = {"interfaces": [{**BY_OFFSET, "mode": "connected", "mtu": 60000}], "backend": backend, "diff": True}
    before = state(host, "/run/ibkit")

    predicted = succeed(host, "ib_ipoib", check=True, **options)
    assert state(host, "/run/ibkit") == before

    done = succeed(host, "ib_ipoib", **options)
    assert done == predicted
    assert done["interfaces"] == [
        {"name": "ib0", "addresses": [ADDRESS], "mode": "connected", "mtu": 60000, "backend": backend, "waiting": False}
    ]
    assert live(host) == (True, "connected", 60000, [ADDRESS])
    assert {each["after_header"]: each["after"] for each in done["diff"]}[FILES[backend]] == host.read(FILES[backend])
    assert not succeed(host, "ib_ipoib", **options)["changed"]

    host.reboot()
    assert live(host) == (True, "connected", 60000, [ADDRESS])
    again = succeed(host, "ib_ipoib", interfaces=options["interfaces"])
    assert (again["changed"], again["interfaces"][0]["backend"]) == (False, backend)


@each_backend
def test_a_new_address_replaces_the_old_and_foreign_ones_stay(start_for, backend):
    host = start_for(backend)
    configure(host, backend, address=ADDRESS)
    foreign = ["10.0.128.99/17", "10.9.0.1/24"]
    for address in foreign:
        host.run(["ip", "address", "add", address, "dev", "ib0"])
    assert not configure(host, address=ADDRESS)["changed"]

    configure(host, address=["10.0.128.3/17", "10.1.0.3/24"])
    assert live(host)[3] == sorted(["10.0.128.3/17", "10.1.0.3/24", *foreign])

    configure(host, address="10.0.128.3/18")
    assert live(host)[3] == sorted(["10.0.128.3/18", *foreign])


@pytest.mark.full
@each_backend
def test_several_addresses_on_several_ports_survive_a_reboot(start_for, backend):
    host = start_for(backend, cards=[CardSpec(ports=2)])
    host.run("[ ! -d /etc/network ] || sed -i '/^source/d' /etc/network/interfaces")
    wanted = {"ib0": ["10.1.0.2/24", "10.2.0.2/24"], "ib1": ["10.3.0.2/24"]}
    succeed(host, "ib_ipoib", backend=backend, interfaces=[{"name": n, "address": a} for n, a in wanted.items()])

    host.reboot()

    assert {name: sorted(host.addresses(name)) for name in wanted} == wanted


@pytest.mark.full
@each_backend
def test_an_address_that_was_lost_comes_back_without_a_write(start_for, backend):
    host = start_for(backend)
    configure(host, backend, address=ADDRESS)
    host.run("ip address flush dev ib0; ip link set ib0 down")

    assert configure(host, address=ADDRESS)["changes"] == ["configure ib0"]
    assert live(host) == (True, "datagram", 2044, [ADDRESS])


@pytest.mark.parametrize("backend", ["ifupdown", "ifcfg"])
def test_takes_over_the_old_roles_file_without_touching_the_live_address(start_for, backend):
    host = start_for(backend)
    if backend == "ifupdown":
        stanza = "auto ib0\niface ib0 inet static\n  address   10.0.128.2\n  netmask   255.255.128.0\n"
        host.write(FILES[backend], stanza)
        host.run(f"sed -i '1i source {FILES[backend]}' /etc/network/interfaces; ifup ib0")
    else:
        profile = "DEVICE=ib0\nNAME=ib0\nTYPE=InfiniBand\nIPADDR=10.0.128.2\nNETMASK=255.255.128.0\nONBOOT=yes\n"
        host.write(FILES[backend], profile)
        host.run("nmcli connection reload; nmcli connection up ib0")
    # An address that is removed and added again loses this mark.
    host.run(f"ip address change {ADDRESS} dev ib0 metric 77")

    result = succeed(host, "ib_ipoib", interfaces=[BY_OFFSET])

    assert result["interfaces"][0]["backend"] == backend
    assert "warnings" not in result
    assert "metric 77" in host.run("ip address show ib0").stdout
    assert "ibkit" in host.read(FILES[backend])
    assert not host.exists(FILES["networkmanager"])
    host.reboot()
    assert host.addresses("ib0") == [ADDRESS]
    assert host.run("systemctl is-failed networking", check=False).stdout.strip() != "failed"


def test_a_hook_is_refused_until_it_is_moved_as_told_and_then_runs_at_boot(start_for):
    host = start_for("ifupdown")
    stanza = f"auto ib0\niface ib0 inet static\n  address {ADDRESS}\n  post-up ip link set ib0 mtu 4092\n"
    hook = "  post-up ip -brief address show ib0 >/run/seen-by-hook\n"
    host.write(FILES["ifupdown"], stanza + hook)
    before = state(host)

    message = refuse(host, "ib_ipoib", interfaces=[BY_OFFSET])

    assert f"{FILES['ifupdown']} line 4 'post-up ip link set ib0 mtu 4092', line 5 'post-up ip ...'" in message
    assert call(host, "ib_ipoib", check=True, interfaces=[BY_OFFSET])["msg"] == message
    assert state(host) == before

    host.write(FILES["ifupdown"], stanza)
    host.write("/etc/network/interfaces", host.read("/etc/network/interfaces") + "iface ib0 inet manual\n" + hook)
    configure(host, address=ADDRESS, mtu=4092)
    assert not configure(host, address=ADDRESS, mtu=4092)["changed"]
    host.reboot()
    assert live(host) == (True, "datagram", 4092, [ADDRESS])
    assert ADDRESS in host.read("/run/seen-by-hook")


def test_an_owner_is_found_by_the_ports_alternative_name(untouched):
    path = "/etc/network/interfaces.d/site"
    untouched.run("ip link property add dev ib0 altname fabric0")
    untouched.write(path, "iface fabric0 inet dhcp\n")

    result = call(untouched, "ib_ipoib", check=True, interfaces=[BY_OFFSET])

    untouched.run(f"rm {path}; ip link property del dev ib0 altname fabric0")
    assert f"already configured by {path}" in result.get("msg", "")


@pytest.mark.full
def test_a_profile_that_nmcli_made_as_omnia_does_is_taken_over_unless_it_has_more(start_for):
    host = start_for("networkmanager")
    host.run(f"nmcli connection add type infiniband ifname ib0 con-name ib0 ipv4.method manual ip4 {ADDRESS}")
    host.run("nmcli connection modify ib0 ipv4.dns-search example.org")
    assert "dns-search=example.org" in refuse(host, "ib_ipoib", interfaces=[BY_OFFSET])
    host.run("nmcli connection modify ib0 ipv4.dns-search ''; nmcli connection up ib0")

    assert configure(host, address=ADDRESS)["interfaces"][0]["backend"] == "networkmanager"
    assert not configure(host, address=ADDRESS)["changed"]


@pytest.mark.parametrize("backend", ["ifupdown", pytest.param("ifcfg", marks=pytest.mark.full), "networkmanager"])
def test_a_port_without_carrier_is_configured_and_reported_as_waiting(start_for, backend):
    host = start_for(backend, cards=[CardSpec(port_state="init")])

    result = configure(host, backend, address=ADDRESS)

    assert result["interfaces"][0]["waiting"]
    assert "subnet manager" in result["warnings"][0]
    assert not configure(host, address=ADDRESS)["changed"]
    host.change_card("0000:41:00.0", port_state="active")
    assert not configure(host, address=ADDRESS)["interfaces"][0]["waiting"]
    assert host.addresses("ib0") == [ADDRESS]


def test_the_address_of_an_ssh_session_is_removed_only_when_allowed(start_for):
    host = start_for("ifupdown")
    configure(host, address=ADDRESS)
    before = state(host)

    with ssh_connection(host, "10.0.128.2"):
        message = refuse(host, "ib_ipoib", interfaces=[{"name": "ib0", "address": "10.0.128.3/17"}])
        assert "10.0.128.2" in message and "allow_disconnect" in message
        assert state(host) == before

        configure(host, address="10.0.128.2/18")
        configure(host, address="10.0.128.3/17", allow_disconnect=True)
    assert host.addresses("ib0") == ["10.0.128.3/17"]


def test_a_lease_that_network_manager_would_drop_is_guarded_but_never_made_permanent(start_for):
    host = start_for("networkmanager")
    host.run("ip link set ib0 up; ip address add 10.5.0.2/24 dev ib0 valid_lft 600 preferred_lft 600")

    with ssh_connection(host, "10.5.0.2"):
        assert "10.5.0.2" in refuse(host, "ib_ipoib", interfaces=[BY_OFFSET])
        configure(host, address=ADDRESS, allow_disconnect=True)

    assert host.addresses("ib0") == [ADDRESS]


def test_an_interface_that_network_manager_leaves_unmanaged_is_refused(start_for):
    host = start_for("networkmanager")
    wrapper = '#!/bin/sh\ncase "$*" in *"device show ib0") echo "10 (unmanaged)";; *) exec /usr/bin/nmcli "$@";; esac\n'
    host.write("/usr/local/bin/nmcli", wrapper, 0o755)

    assert "unmanaged" in refuse(host, "ib_ipoib", interfaces=[BY_OFFSET])
    assert not host.exists(FILES["networkmanager"])


@pytest.mark.full
def test_network_managers_own_error_is_reported_for_a_link_that_stays_down(start_for):
    host = start_for("networkmanager")
    wrapper = '#!/bin/sh\ncase "$*" in *" up "*) echo "Error: no luck" >&2; exit 4;; esac\nexec /usr/bin/nmcli "$@"\n'
    host.write("/usr/local/bin/nmcli", wrapper, 0o755)

    result = call(host, "ib_ipoib", interfaces=[BY_OFFSET])

    assert result["failed"] and "no luck" in result["msg"]


def test_connected_mode_that_was_found_is_kept_at_boot(start_for):
    host = start_for("ifupdown", cards=[replace(CONNECTX3, ports=2)])
    host.run("echo connected >/sys/class/net/ib1/mode")

    succeed(host, "ib_ipoib", interfaces=[{"device": "mlx4_0", "port": 2, "address": ADDRESS, "mtu": 65520}])
    host.reboot()

    assert live(host, "ib1") == (True, "connected", 65520, [ADDRESS])


def test_finds_an_interface_that_is_renamed_and_late(start_for):
    """Field fault: ib0 has another name, and appears seconds after the driver."""
    host = start_for("ifupdown", cards=[CardSpec(interface_names=["ibp65s0"], interface_delay_seconds=2)])
    guid = host.read("/sys/class/infiniband/mlx5_0/ports/1/gids/0").strip()[-19:]
    host.run("modprobe -r ib_ipoib; modprobe ib_ipoib; test ! -e /sys/class/net/ibp65s0")

    result = succeed(host, "ib_ipoib", interfaces=[{"device": "mlx5_0", "address": ADDRESS}])

    assert result["interfaces"][0]["name"] == "ibp65s0"
    assert host.addresses("ibp65s0") == [ADDRESS]
    assert host.run("ifquery --list --allow=hotplug").stdout.split() == ["ibp65s0"]
    for selector in ({"guid": guid}, {"guid": int(guid.replace(":", ""), 16)}, {"pci_address": "41:00.0"}):
        assert not succeed(host, "ib_ipoib", interfaces=[{**selector, "address": ADDRESS}])["changed"]
    assert "ibp65s0 (mlx5_0 port 1)" in refuse(host, "ib_ipoib", interfaces=[BY_OFFSET], wait=1)


def test_enhanced_ipoib_refuses_connected_mode_but_takes_mtu_4092(start_for):
    """Field fault: connected mode is asked of enhanced IPoIB, and a 4K fabric wants more than 2044."""
    host = start_for("ifupdown")
    before = state(host)

    message = refuse(host, "ib_ipoib", interfaces=[{**BY_OFFSET, "mode": "connected", "mtu": 65520}])

    assert "ipoib_enhanced" in message and "datagram" in message
    assert state(host) == before
    configure(host, address=ADDRESS, mtu=4092)
    assert live(host) == (True, "datagram", 4092, [ADDRESS])


def test_an_mtu_that_does_not_read_back_fails_the_task(start_for):
    """Field fault: the kernel accepts MTU 4092, and the fabric holds it down to 2044."""
    host = start_for("networkmanager")
    host.write("/usr/local/bin/nmcli", '#!/bin/sh\n/usr/bin/nmcli "$@" && ip link set ib0 mtu 2044\n', 0o755)

    result = call(host, "ib_ipoib", interfaces=[{**BY_OFFSET, "mtu": 4092}])

    assert result["failed"] and "2044 instead of 4092" in result["msg"]


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        ({**BY_OFFSET, "gateway": "10.0.128.1"}, ["interfaces[1].gateway", "Supported", "mtu"]),
        ({**BY_OFFSET, "offset": -4_000_000_000}, ["-4000000000", "outside the IPv4 range"]),
        ({**BY_OFFSET, "offset": 2_000_000_000}, ["2000000000", "outside the IPv4 range"]),
        ({**BY_OFFSET, "offset": -3064461570}, ["10.0.128.0/17", "network address"]),
        ({**BY_OFFSET, "offset": -3064461570 + 32767}, ["10.0.255.255/17", "broadcast address"]),
        ({**BY_OFFSET, "iface": "ib7"}, ["ib7", "ib0 (mlx5_0 port 1), ib1 (mlx5_1 port 1)"]),
        ({**BY_OFFSET, "iface": "eth0"}, ["no InfiniBand interface for eth0"]),
        ({"device": "mlx5_2", "address": ADDRESS}, ["In Ethernet mode: mlx5_2"]),
        ({**BY_OFFSET, "mode": "connected"}, ["ib0 cannot do connected mode", "mode: datagram"]),
        ({**BY_OFFSET, "mtu": 9000}, ["9000", "4092"]),
        ({"name": "ib0", "address": "192.168.0.300/24"}, ["192.168.0.300/24", "not an IPv4 address"]),
        ({"name": "ib0", "address": "10.7.0.2/24"}, ["repeats 10.7.0.2"]),
        ({"device": "mlx5_1", "address": ADDRESS}, ["names ib1 again"]),
        ({"name": "ib0"}, ["needs either address, or offset"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_bad_input_is_refused_before_a_good_item_is_applied(untouched, item, expected):
    before = state(untouched)

    message = refuse(untouched, "ib_ipoib", interfaces=[{"name": "ib1", "address": "10.7.0.2/24"}, item], wait=0)

    assert [part for part in expected if part not in message] == [], message
    assert state(untouched) == before


def test_an_empty_list_touches_nothing(untouched):
    before = state(untouched)
    assert not succeed(untouched, "ib_ipoib", interfaces=[])["changed"]
    assert state(untouched) == before


def test_first_linked_takes_the_port_with_the_cable_and_stays_there(start_for):
    cards = [CardSpec(port_state="down"), CardSpec(pci_address="0000:81:00.0", port_state="down")]
    host = start_for("ifupdown", cards=cards)
    options = {"interfaces": [{"first_linked": True, "address": ADDRESS}], "wait": 0}
    assert "none of ib0, ib1 has a link" in refuse(host, "ib_ipoib", **options)

    host.change_card("0000:81:00.0", port_state="init")
    assert succeed(host, "ib_ipoib", **options)["changed"]
    assert (host.addresses("ib0"), host.addresses("ib1")) == ([], [ADDRESS])

    host.change_card("0000:41:00.0", port_state="active")
    host.change_card("0000:81:00.0", port_state="down")
    again = succeed(host, "ib_ipoib", **options)
    assert (again["changed"], again["interfaces"][0]["name"]) == (False, "ib1")

    # Once its device is excluded, the address is never on two interfaces.
    options["exclude"] = ["mlx5_1"]
    assert "is ib0, but ib1 has its address already" in refuse(host, "ib_ipoib", **options)
    options["interfaces"].append({"name": "ib1", "state": "absent"})
    succeed(host, "ib_ipoib", **options)
    assert (host.addresses("ib0"), host.addresses("ib1")) == ([ADDRESS], [])


@pytest.mark.full
def test_first_linked_passes_over_a_host_whose_card_is_in_ethernet_mode(start_for):
    host = start_for("ifupdown", cards=[CardSpec(ethernet_ports=[1])])
    result = succeed(host, "ib_ipoib", interfaces=[{"first_linked": True, "address": ADDRESS}])
    assert (result["changed"], result["interfaces"]) == (False, [])


@pytest.mark.parametrize("more", [{"pkey": "0x8001"}, {"state": "absent"}, {"name": "ib0"}])
def test_first_linked_goes_with_no_other_way_to_name_an_interface(untouched, more):
    message = refuse(untouched, "ib_ipoib", interfaces=[{"first_linked": True, "address": ADDRESS, **more}])
    assert "exactly one way" in message or "goes with neither" in message
