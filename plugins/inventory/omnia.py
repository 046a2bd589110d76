from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible import template
from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin

from ..plugin_utils.omnia_mapping import Node, read_mapping
from ..plugin_utils.omnia_network_spec import Findings, NetworkSpec, read_network_spec

DOCUMENTATION = r"""
name: omnia
short_description: Read Dell Omnia's mapping file and network spec, unchanged
description:
  - Takes a file whose name ends in C(.omnia.yml) or C(.omnia.yaml).
  - Hosts are named by C(HOSTNAME), reached at C(ADMIN_IP), and grouped by C(FUNCTIONAL_GROUP_NAME) and C(GROUP_NAME).
    In a group's name, anything but letters, digits, dots and dashes becomes an underscore.
  - A host that has an InfiniBand address gets C(infiniband_ipoib_interfaces), with its C(IB_NIC_NAME) as I(slot), its
    addresses from C(IB_IP), C(IB_IPV4) and C(IB_IPV6), and the prefix lengths and DNS servers of C(ib_network).
  - In the edition without these columns, the address is the subnet of C(ib_network) plus the host bits of C(ADMIN_IP),
    and the port is chosen by I(first_linked) of M(ibkit.infiniband.ib_ipoib). That is only a default, which gives way
    to an C(infiniband_ipoib_interfaces) of any group or host.
  - Both files must be in UTF-8.
  - Both files are checked whole. If there is a fault, no host is loaded, and each fault is reported with its row and
    column. Other columns and keys are not judged, and whether a slot has the port is judged on the host.
author: The ibkit maintainers
notes:
  - By default Ansible only warns of an inventory that does not load. Set
    C(ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=true) to have it stop.
options:
  plugin:
    description: The name of this plugin.
    required: true
    choices: [ibkit.infiniband.omnia]
  pxe_mapping_file:
    description: The path of C(pxe_mapping_file.csv). A relative one starts at this file's folder.
    type: str
    required: true
  network_spec:
    description: The path of C(network_spec.yml), likewise.
    type: str
    required: true
  derive_addresses:
    description:
      - Whether a mapping file without InfiniBand columns gives each host the address that Omnia derives for it.
    type: bool
    default: true
"""

EXAMPLES = r"""
# cluster.omnia.yml
plugin: ibkit.infiniband.omnia
pxe_mapping_file: /opt/omnia/input/project_default/pxe_mapping_file.csv
network_spec: /opt/omnia/input/project_default/network_spec.yml
"""

INTERFACES = "infiniband_ipoib_interfaces"
DERIVED = "_infiniband_omnia_interfaces"


class InventoryModule(BaseInventoryPlugin):
    NAME = "ibkit.infiniband.omnia"

    def verify_file(self, path: str) -> bool:
        return path.endswith((".omnia.yml", ".omnia.yaml")) and bool(super().verify_file(path))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        self._read_config_data(path)
        mapping_file, spec_file = (
            Path(path).parent / Path(str(self.get_option(key))).expanduser()
            for key in ("pxe_mapping_file", "network_spec")
        )
        findings = Findings()
        spec = read_network_spec(spec_file, findings)
        nodes = read_mapping(mapping_file, spec, findings, derive=self.get_option("derive_addresses"))
        for warning in findings.warnings:
            self.display.warning(warning)
        if findings.faults:
            heading = f"No host was loaded from {mapping_file} and {spec_file}. Correct these faults:"
            raise AnsibleParserError("\n".join([heading, *findings.faults]))

        # The readers let through only names and addresses, so nothing here can be a template.
        for node in nodes:
            inventory.add_host(node.name)
            for group in node.groups:
                inventory.add_host(node.name, inventory.add_group(group))
            inventory.set_variable(node.name, "ansible_host", node.admin_address)
            if node.addresses:
                inventory.set_variable(node.name, INTERFACES if node.nic_name else DERIVED, [_interface(node, spec)])
        if any(node.addresses and not node.nic_name for node in nodes):
            _default_to_derived(inventory)


def _default_to_derived(inventory: Any) -> None:
    """A host's variable would beat the user's group variables. One that an inventory gives `all` loses to each."""
    if INTERFACES not in inventory.groups["all"].vars:
        trusted = getattr(template, "trust_as_template", str)  # from ansible-core 2.19 on
        inventory.set_variable("all", INTERFACES, trusted("{{ " + DERIVED + " | default([]) }}"))


def _interface(node: Node, spec: NetworkSpec) -> dict[str, Any]:
    addresses = list(node.addresses.values())
    interface: dict[str, Any] = {"slot": node.nic_name} if node.nic_name else {"first_linked": True}
    interface["address"] = addresses if len(addresses) > 1 else addresses[0]
    # NetworkManager takes a server only beside an address of its IP version.
    if servers := [str(server) for server in spec.dns if server.version in node.addresses]:
        interface["dns"] = servers
    return interface
