"""Dell Omnia's files as an inventory, and the example that runs on it."""

import json
import re
import shutil
import subprocess
import time

import pytest
from running import CHECKOUT

from lab import BASE_URL, CardSpec, HostSpec
from lab.kernel import Slot
from plugins.plugin_utils.omnia_mapping import read_mapping
from plugins.plugin_utils.omnia_network_spec import Findings, read_network_spec

EXAMPLE = CHECKOUT / "examples" / "omnia"
MAPPING = (EXAMPLE / "pxe_mapping_file.csv").read_text()
SPEC = (EXAMPLE / "network_spec.yml").read_text()
HEADER = "HOSTNAME,ADMIN_IP,IB_NIC_NAME,IB_IP\n"
LATER_MAPPING = """HOSTNAME,ADMIN_IP,IB_NIC_NAME,IB_IPV4,IB_IPV6
both,172.16.0.1,InfiniBand.Slot.b5-1,10.20.0.1,FD00:1b::1/64
four,172.16.0.2,NIC.InfiniBand.1-3,10.20.0.2,
six,172.16.0.3,InfiniBand.PCIe.Slot.22-1,,fd00:1b::3
"""
LATER_SPEC = """Networks:
  - admin_network: {subnet: 172.16.0.0, netmask_bits: "16"}
  - ib_network:
      ipv4_subnet: 10.20.0.0
      ipv4_netmask_bits: "24"
      ipv6_subnet: "fd00:1b::"
      ipv6_netmask_bits: "64"
      dns: [10.20.0.254, "fd00:1b::fe"]
"""
EARLY_MAPPING = """FUNCTIONAL_GROUP_NAME,GROUP_NAME,SERVICE_TAG,HOSTNAME,ADMIN_IP,BMC_IP
slurm_node_x86_64,rack1,TAG0001,node01,192.168.121.2,
slurm_node_x86_64,rack1,TAG0002,node02,192.168.121.3,
login_node_x86_64,rack2,TAG0003,login01,192.168.121.4,
"""
EARLY_SPEC = """Networks:
  - admin_network: {netmask_bits: "24", primary_oim_admin_ip: 192.168.121.254}
  - ib_network: {subnet: 10.20.0.0, netmask_bits: "24"}
"""


def write(folder, mapping=MAPPING, spec=SPEC):
    (folder / "pxe_mapping_file.csv").write_bytes(mapping if isinstance(mapping, bytes) else mapping.encode())
    (folder / "network_spec.yml").write_text(spec)
    return shutil.copy(EXAMPLE / "cluster.omnia.yml", folder)


@pytest.fixture
def read(tmp_path):
    def nodes_and_findings(mapping=MAPPING, spec=SPEC):
        write(tmp_path, mapping, spec)
        findings = Findings()
        network = read_network_spec(tmp_path / "network_spec.yml", findings)
        return read_mapping(tmp_path / "pxe_mapping_file.csv", network, findings), findings

    return nodes_and_findings


def listing(ansible, source):
    run = ansible.run("ansible-inventory", "-i", source, "--list", "--output", "listing.json")
    # Newer releases mark the text that they will never take for a template.
    text = (ansible.folder / "listing.json").read_text()
    return json.loads(text, object_hook=lambda item: item.get("__ansible_unsafe", item)), run


def test_hosts_are_named_reached_grouped_and_given_their_interface(each_ansible):
    unjudged = "{{ 6 * 7 }},rack2,,,odd,xx:yy:zz:aa:bb:cc,172.31.0.9,xx:yy:zz:aa:bb:cc,{{ none }},,\n"
    (each_ansible.folder / "input").mkdir()

    found, run = listing(each_ansible, write(each_ansible.folder / "input", MAPPING + unjudged))

    assert run.output.count("WARNING") == 1
    assert run.says("is named ___6___7___ in Ansible")
    assert found["_meta"]["hostvars"]["node01"] == {
        "ansible_host": "192.168.121.2",
        "infiniband_ipoib_interfaces": [
            {"slot": "InfiniBand.Slot.7-2", "address": "10.20.0.11/24", "dns": ["10.20.0.1"]}
        ],
    }
    assert found["_meta"]["hostvars"]["odd"] == {"ansible_host": "172.31.0.9"}
    assert found["slurm_node_x86_64"]["hosts"] == found["rack1"]["hosts"] == ["node01", "node02"]
    assert found["rack2"]["hosts"] == ["login01", "odd"]
    assert "{{" not in json.dumps(found)


def test_the_later_edition_gives_both_address_families(ansible):
    found, run = listing(ansible, write(ansible.folder, LATER_MAPPING, LATER_SPEC))

    items = {name: host["infiniband_ipoib_interfaces"][0] for name, host in found["_meta"]["hostvars"].items()}
    assert {name: (item["address"], item["dns"]) for name, item in items.items()} == {
        "both": (["10.20.0.1/24", "fd00:1b::1/64"], ["10.20.0.254", "fd00:1b::fe"]),
        "four": ("10.20.0.2/24", ["10.20.0.254"]),
        "six": ("fd00:1b::3/64", ["fd00:1b::fe"]),
    }
    assert run.says("netmask_bits of ib_network (24) and admin_network (16) differ")


def interfaces_in_a_play(ansible, *sources):
    """As one host sees those of all, which is how the planner reads them for hosts outside a limit."""
    values = "groups.all | map('extract', hostvars, 'infiniband_ipoib_interfaces')"
    content = "{{ dict(groups.all | zip(" + values + ")) | to_json }}"
    task = {"copy": {"content": content, "dest": str(ansible.folder / "seen.json")}}
    play = {"hosts": "localhost", "gather_facts": False, "tasks": [task]}
    (ansible.folder / "play.yml").write_text(json.dumps([play]))
    run = ansible.run("ansible-playbook", *(f"--inventory={source}" for source in sources), "play.yml")
    assert "WARNING" not in run.output
    return json.loads((ansible.folder / "seen.json").read_text())


def test_the_users_own_interfaces_win_over_a_derived_address(each_ansible):
    folder = each_ansible.folder
    source = write(folder, EARLY_MAPPING, EARLY_SPEC)
    own = [{"iface": "ib0", "offset": 1, "prefix": 16}]
    (folder / "group_vars").mkdir()
    (folder / "group_vars" / "rack1.yml").write_text(json.dumps({"infiniband_ipoib_interfaces": own}))
    derived = [{"first_linked": True, "address": "10.20.0.4/24"}]
    assert interfaces_in_a_play(each_ansible, source) == {"node01": own, "node02": own, "login01": derived}

    (folder / "earlier.yml").write_text("all: {vars: {infiniband_ipoib_interfaces: []}}")
    assert interfaces_in_a_play(each_ansible, "earlier.yml", source)["login01"] == []


def test_the_edition_without_infiniband_columns_gets_omnias_addresses_unless_turned_off(ansible):
    source = write(ansible.folder, EARLY_MAPPING, EARLY_SPEC)
    (ansible.folder / "others").write_text("other\n")

    interfaces = interfaces_in_a_play(ansible, source, "others")

    assert (interfaces["node02"], interfaces["other"]) == ([{"first_linked": True, "address": "10.20.0.3/24"}], [])
    with open(source, "a") as file:
        file.write("derive_addresses: false\n")
    assert listing(ansible, source)[0]["_meta"]["hostvars"]["node02"] == {"ansible_host": "192.168.121.3"}


@pytest.mark.parametrize(
    ("subnet", "bits", "address"),
    [("10.20.0.0", 16, "10.20.121.2/16"), ("10.20.4.0", 22, "10.20.5.2/22"), ("10.20.1.0", 16, "10.20.122.2/16")],
)
def test_a_derived_address_is_the_subnet_as_written_plus_the_admin_host_bits(read, subnet, bits, address):
    nodes, findings = read(EARLY_MAPPING, EARLY_SPEC.replace('"24"', str(bits)).replace("10.20.0.0", subnet))
    assert (nodes[0].addresses, findings) == ({4: address}, Findings())


@pytest.mark.parametrize(
    ("mapping", "spec"),
    [
        (EARLY_MAPPING.replace("BMC_IP", "IB address"), EARLY_SPEC),
        (EARLY_MAPPING.replace("BMC_IP", "IB_IP"), EARLY_SPEC),
        (EARLY_MAPPING, LATER_SPEC),
        (EARLY_MAPPING, SPEC),
        (EARLY_MAPPING, EARLY_SPEC.partition("  - ib_network")[0]),
    ],
)
def test_no_address_is_derived_where_omnia_would_derive_none(read, mapping, spec):
    nodes, findings = read(mapping, spec)
    assert [node.addresses for node in nodes] == [{}, {}, {}]
    assert "no node gets an InfiniBand address" in findings.warnings[-1]


def test_every_fault_is_reported_with_its_row_and_column_and_no_host_is_loaded(each_ansible, monkeypatch):
    """Field fault: A mapping file is trusted too early."""
    rows = {
        "good,172.16.0.1,InfiniBand.Slot.7-2,10.20.0.1": None,
        "": None,
        "a,172.16.0.2,InfiniBand.Slot.7-1,192.168.0.300": "IB_IP",
        "b,172.16.0.3,InfiniBand.Slot.7-1,": "IB_IP",
        "c,172.16.0.4,,10.20.0.4": "IB_NIC_NAME",
        "d,172.16.0.5,InfiniBand.Slot.7-1,10.20.0.1": "IB_IP",
        "e,172.16.0.6,InfiniBand.Slot.7-1,10.21.0.6": "IB_IP",
        "f,172.16.0.7,InfiniBand.Slot.7-1,10.20.0.255": "IB_IP",
        "g,172.16.0.8,{{ 6 * 7 }},10.20.0.8": "IB_NIC_NAME",
        "{{ 6 * 7 }},172.16.0.9,,": "HOSTNAME",
        "GOOD,172.16.0.10,,": "HOSTNAME",
        "h,172.16.0.1,,": "ADMIN_IP",
        "i,fe80::1%{{ 6 * 7 }},,": "ADMIN_IP",
    }
    source = write(each_ansible.folder, HEADER + "\n".join(rows))

    found, run = listing(each_ansible, source)

    assert found["_meta"]["hostvars"] == {}
    reported = re.findall(r"csv, row (\d+), column (\w+):", " ".join(run.output.split()))
    assert dict(reported) == {str(row): column for row, column in enumerate(rows.values(), 2) if column}
    assert run.says("'192.168.0.300' is not an IPv4 address")
    assert run.says("10.20.0.1 is a duplicate of row 2, column IB_IP")
    monkeypatch.setenv("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "true")
    each_ansible.run("ansible-playbook", "-i", source, EXAMPLE / "infiniband.yml", "--list-hosts", status=1)


def test_ansible_doc_shows_the_plugin(each_ansible):
    page = each_ansible.run("ansible-doc", "--type=inventory", "ibkit.infiniband.omnia").output
    assert "WARNING" not in page
    assert all(word in page for word in ("pxe_mapping_file", "network_spec", "EXAMPLES"))


def numbered(*ids):
    return "".join(f"{cell},{line}\n" for cell, line in zip(("ID", *ids), MAPPING.splitlines(), strict=True))


SAVED_AS = {
    "semicolons": MAPPING.replace(",", ";"),
    "tabs": MAPPING.replace(",", "\t").replace("\n", "\r\n"),
    "byte order mark": MAPPING.encode("utf-8-sig"),
    "latin-1 in an unused column": MAPPING.replace("TAG0001", "Düren").encode("latin-1"),
    "title, comment and empty rows": "Hostname list, May\n\n" + MAPPING.replace("\n", "\n,,,\n# spare\n"),
    "typed": MAPPING.replace("HOSTNAME", "Host name").replace("IB_IP", "ib ip").replace(",", " , "),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', MAPPING).replace("TAG0001", "two,\nlines"),
    "short last row": MAPPING.rstrip(",\n"),
    "not applicable": MAPPING.replace(",,\n", ",N/A,-\n"),
    "totals": MAPPING.replace("login_node", ",rack1 Count,,,2\nlogin_node") + "Total,,,,3,,3,,,,2\n,,,,3\nTotal: 3\n",
    "spare rows": MAPPING + "slurm_node_x86_64,rack2,,,spare,,,,,,\n,rack2,,,Spare,,-\n-,-,-,-,n/a,-,n/a\n",
    "IDs": numbered("#1", "#2", "#3") + "#4,,,\n# node04 comes in May\n",
    "a node commented out": MAPPING + "#slurm_node_x86_64,rack2,TAG0004,,node04,,192.168.121.5,,,,\n",
    "two files joined": MAPPING.replace("login_node", MAPPING.split()[0] + "\nlogin_node"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_mapping_file_as_people_save_it_reads_like_a_clean_one(read, form):
    nodes, findings = read()
    assert len(nodes) == 3
    assert read(SAVED_AS[form]) == (nodes, findings) == (nodes, Findings())


@pytest.mark.parametrize(
    "spec",
    [
        SPEC.replace('"', ""),
        SPEC.replace('"24"', "255.255.255.0"),
        SPEC.replace("  - ", "  "),
        SPEC.replace("dns: ", "dns:\t").replace(": ", ":\N{NO-BREAK SPACE}"),
        SPEC.replace("Networks", "networks") + "  - additional_subnets: [{subnet: any}]\n",
    ],
)
def test_a_network_spec_as_people_type_it_reads_like_a_clean_one(read, spec):
    assert read(spec=spec) == read()


@pytest.mark.parametrize(
    ("mapping", "spec", "cause"),
    [
        (MAPPING, SPEC.replace("192.168.121.0", "10.20.0.0"), "overlaps admin_network"),
        (MAPPING, SPEC.replace('"24"', '"33"'), "from 1 to 32"),
        (MAPPING, SPEC.replace("10.20.0.1", "{{ dns }}"), "dns has '{{'"),
        (MAPPING, SPEC.partition("  - ib_network")[0], "row 2, column IB_IP: the network spec gives ib_network no"),
        (MAPPING, SPEC + "  - ib_network: {}", "ib_network 2 times"),
        (MAPPING, SPEC.replace("      subnet", "\tsubnet"), "line 4 is indented with a tab"),
        (MAPPING, "Networks: [", "not valid YAML"),
        (MAPPING.replace("10.20.0.11", "10.20.0.011"), SPEC, "leading zeros"),
        (MAPPING.replace("10.20.0.11", "10.20.0.11/16"), SPEC, "another prefix length"),
        (MAPPING.replace("TAG0001", '"TAG0001'), SPEC, "row 2: a quote is not closed"),
        (MAPPING.replace("TAG0001", "TAG,0001"), SPEC, "row 2: it has 12 cells for 11 columns"),
        (MAPPING.replace("BMC_IP", "IB_IP"), SPEC, "several columns"),
        (MAPPING.partition("\n")[2], SPEC, "no row names the columns"),
        (LATER_MAPPING, LATER_SPEC + "      ib_addr_mode: ipv4-only", "row 4, column IB_IPV6: it is the node's only"),
        (MAPPING.encode("utf-16"), SPEC, "as UTF-16 and workbooks do. Save it as text or CSV in UTF-8"),
        (MAPPING.replace("node01", "nöde01").encode("latin-1"), SPEC, "not in UTF-8"),
        (MAPPING.replace("InfiniBand.Single-1", ""), SPEC, "neither. If cells were merged"),
        (MAPPING.replace("node02", ""), SPEC, "dashes. If cells were merged"),
        (MAPPING + "slurm_node_x86_64,spare,,,total-1,,,,,,\n", SPEC, "row 5, column ADMIN_IP"),
        (EARLY_MAPPING, EARLY_SPEC.replace('"24"}', '"16"}'), "admin_network (24) and ib_network (16) differ"),
        (EARLY_MAPPING, EARLY_SPEC.replace("10.20.0.0", "10.20.0.254"), "10.20.1.0, which no host of 10.20.0.0/24"),
        (EARLY_MAPPING, EARLY_SPEC.replace('netmask_bits: "24", ', ""), "admin_network lacks netmask_bits"),
        (EARLY_MAPPING, EARLY_SPEC.replace("10.20.0.0", "192.168.121.0"), "overlaps admin_network"),
        (EARLY_MAPPING.replace("121.3", "122.2"), EARLY_SPEC, "address 10.20.0.2, as does row 2"),
        (EARLY_MAPPING.replace("121.3", "122.255"), EARLY_SPEC, "10.20.0.255, which no host"),
        (EARLY_MAPPING.replace("192.168.121.3", "10.20.0.3"), EARLY_SPEC, "is in ib_network"),
        (EARLY_MAPPING.replace("192.168.121.3", "fd00::3"), EARLY_SPEC, "from IPv4 only"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(read, mapping, spec, cause):
    assert cause in read(mapping, spec)[1].faults[0]


@pytest.mark.parametrize(
    ("mapping", "count", "cause"),
    [
        (MAPPING.replace("rack1,TAG0002", ",TAG0002"), 3, "node02 is not in the group 'rack1'. If cells were merged"),
        (numbered("1", "#2", "3"), 2, "row 3: '#2' makes it a comment"),
        (MAPPING + "Summe,,,,3\n", 3, "row 5: 'Summe' is no node"),
        (MAPPING.replace("rack2", "Düren").encode("latin-1"), 3, "named D_ren in Ansible. The file is not in UTF-8"),
    ],
)
def test_what_may_not_be_meant_is_warned_of(read, mapping, count, cause):
    nodes, findings = read(mapping)
    [warning] = findings.warnings
    assert (len(nodes), findings.faults) == (count, []) and cause in warning


@pytest.mark.full
def test_a_derived_address_goes_to_the_port_with_the_cable_and_a_node_without_one_is_passed_over(
    ansible, start_cluster
):
    cards = [CardSpec(port_state="down"), CardSpec(pci_address="0000:81:00.0")]
    cluster = start_cluster(HostSpec("node01", cards=cards), HostSpec("node02"), HostSpec("login01", cards=[]))
    sources = ["-i", cluster.inventory, "-i", write(ansible.folder, EARLY_MAPPING, EARLY_SPEC)]

    ansible.run("ansible-playbook", *sources, "ibkit.infiniband.configure", "-e", "infiniband_stack=inbox")

    first, second, _ = cluster.hosts.values()
    assert (first.addresses("ib0"), first.addresses("ib1")) == ([], ["10.20.0.2/24"])
    assert second.addresses("ib0") == ["10.20.0.3/24"]
    run = ansible.run("ansible-playbook", *sources, EXAMPLE / "infiniband.yml", "--limit=login01")
    assert run.recap("ok") == {"login01": 1}


def install_on(node):
    """What the example's user-data expects of the node's image."""
    parts = ["galaxy.yml", "meta", "plugins", "roles", "build/bin"]
    for folder, source, names in (
        ("/usr/share/ansible/collections/ansible_collections/ibkit/infiniband", CHECKOUT, parts),
        ("/etc/ibkit/omnia", EXAMPLE, ["."]),
    ):
        node.write("/root/files.tar", subprocess.check_output(["tar", "-C", source, "-c", *names]))
        node.run(f"mkdir -p {folder} && tar -C {folder} -xf /root/files.tar")


@pytest.mark.full
def test_the_example_runs_from_a_controller_and_at_first_boot(ansible, start_cluster):
    cluster = start_cluster(
        HostSpec("node01", image="rhel-omnia", cards=[CardSpec(ports=2)], driver_loaded=False),
        HostSpec("node02", image="rhel-omnia"),
        HostSpec("login01", cards=[]),
    )
    first, second, login = cluster.hosts.values()
    first.write("/lab/sys/firmware/dmi/entries/9-0/raw", Slot("PCIe Slot 7", 7, "0000:41:00.0").record(1))
    for node in (first, second):  # The lab's doca-ofed has no MPI.
        node.write("/usr/mpi/gcc/openmpi-4.1.9a1/bin/mpirun", "#!/bin/sh\necho Open MPI\n", 0o755)
    mirror = f"{BASE_URL}/repo"
    sources = ["-i", cluster.inventory, "-i", EXAMPLE / "cluster.omnia.yml", "-e", f"infiniband_mirror={mirror}"]
    sources.append("--timeout=120")  # for sudo on a busy machine

    ansible.run("ansible-playbook", *sources, EXAMPLE / "infiniband.yml", "--limit=!node02")

    install_on(second)
    second.write("/etc/ibkit/omnia/group_vars/all.yml", f"infiniband_mirror: {mirror}\n")
    second.write("/var/lib/cloud/seed/nocloud/user-data", (EXAMPLE / "user-data").read_text())
    second.write("/var/lib/cloud/seed/nocloud/meta-data", "instance-id: node02\n")
    second.run(["rm", "/etc/cloud/cloud-init.disabled"])
    # This boot takes longer than reboot() waits.
    second.run(["systemctl", "reboot"], check=False)
    assert any(time.sleep(1) or second.exists("/var/lib/cloud/instance") for _ in range(300))
    status = second.run(["cloud-init", "status", "--wait"], check=False, timeout=900).stdout
    assert "status: done" in status, second.read("/var/log/cloud-init-output.log")

    for node, interface, address in ((first, "ib1", "10.20.0.11/24"), (second, "ib0", "10.20.0.12/24")):
        node.run(["rpm", "--query", "doca-ofed"])
        assert node.read("/sys/module/mlx5_core/version").startswith("25.10")
        assert node.addresses(interface) == [address]
        assert "10.20.0.1;" in node.run("grep -hr ^dns= /etc/NetworkManager/system-connections").stdout
        assert node.run("firewall-cmd --zone=public --list-ports").stdout == "18515-18520/tcp 18515-18520/udp\n"
        assert node.run(["bash", "-lc", "mpirun"], user="operator1").stdout == "Open MPI\n"
    assert (first.reboots, second.reboots) == (0, 1)
    assert not login.exists("/etc/apt/sources.list.d/infiniband.list")
    again = ansible.run("ansible-playbook", *sources, EXAMPLE / "infiniband.yml")
    assert again.recap("changed") == dict.fromkeys(cluster.hosts, 0)
