"""Omnia's network_spec.yml: the admin network and the InfiniBand networks."""

from __future__ import annotations

import ipaddress
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Union

import yaml

from .user_text import encoding_hint, read_text

Address = Union[ipaddress.IPv4Address, ipaddress.IPv6Address]
Network = Union[ipaddress.IPv4Network, ipaddress.IPv6Network]

VERSIONS_OF_MODE = {"ipv4-only": (4,), "ipv6-only": (6,), "dual-stack": (4, 6)}
LATER_KEYS = ("ib_addr_mode", "ipv4_subnet", "ipv6_subnet")


@dataclass
class Findings:
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass
class NetworkSpec:
    subnets: dict[int, Network] = field(default_factory=dict)  # InfiniBand's, by IP version
    versions: tuple[int, ...] = (4, 6)  # those that ib_addr_mode allows
    dns: list[Address] = field(default_factory=list)
    is_faulty: bool = False
    # What the edition without InfiniBand columns derives addresses from.
    is_later_edition: bool = False
    written_subnet: Address | None = None  # of ib_network, with any host bits
    admin_bits: int | None = None


def parse_address(text: str) -> Address | None:
    try:
        return None if "%" in text else ipaddress.ip_address(text)  # after a percent sign, IPv6 takes any text
    except ValueError:
        return None


def read_network_spec(path: Path, findings: Findings) -> NetworkSpec:
    own = Findings()
    try:
        spec = _parse(yaml.safe_load(_as_yaml(read_text(path))), own)
    except OSError as error:
        own.faults.append(f"it cannot be read: {error.strerror}.")
    except RecursionError:
        own.faults.append("it is nested too deeply.")
    except (yaml.YAMLError, ValueError) as error:
        own.faults.append(f"it is not valid YAML: {' '.join(str(error).split())}")
    findings.faults += [f"{path.name}: {text}{encoding_hint(text)}" for text in own.faults]
    findings.warnings += [f"{path.name}: {text}" for text in own.warnings]
    return NetworkSpec(is_faulty=True) if own.faults else spec


def _as_yaml(text: str) -> str:
    """Undoes what pasting from a web page does, and YAML forbids. None of the values that we use can hold these."""
    for number, line in enumerate(text.splitlines(), 1):
        if re.match(r" *\t\s*[^\s#]", line):
            raise ValueError(f"line {number} is indented with a tab, whose depth is unknown. Use spaces.")
    return re.sub(r"^```.*", "", text.replace("\N{NO-BREAK SPACE}", " ").expandtabs(), flags=re.M)


def _by_key(node: Any) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in node.items()} if isinstance(node, dict) else {}


def _text(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _parse(document: Any, findings: Findings) -> NetworkSpec:
    items = _by_key(document).get("networks")
    if not isinstance(items, (list, dict)):
        findings.faults.append("it has no list Networks.")
        return NetworkSpec()
    items = items if isinstance(items, list) else [items]
    admin, infiniband = (_section(items, name, findings) for name in ("admin_network", "ib_network"))

    spec = NetworkSpec(dns=_dns(infiniband.get("dns"), findings))
    mode = _text(infiniband.get("ib_addr_mode")) or "dual-stack"
    if mode.lower() not in VERSIONS_OF_MODE:
        findings.faults.append(f"ib_network.ib_addr_mode is {mode!r}, but must be {' or '.join(VERSIONS_OF_MODE)}.")
    spec.versions = VERSIONS_OF_MODE.get(mode.lower(), spec.versions)
    for version in spec.versions:
        if subnet := _subnet(infiniband, "ib_network", version, findings):
            spec.subnets[version] = subnet
    spec.is_later_edition = "subnet" in admin or any(key in infiniband for key in LATER_KEYS)
    if ours := spec.subnets.get(4):
        theirs = _subnet(admin, "admin_network", 4, findings) or _around_omnias_server(admin)
        _compare(ours, theirs, findings)
        spec.written_subnet = parse_address(_text(infiniband.get("subnet")).partition("/")[0])
        spec.admin_bits = theirs.prefixlen if theirs else None
    return spec


def _around_omnias_server(admin: dict[str, Any]) -> Network | None:
    """The edition without InfiniBand columns has no subnet of admin_network, only this address in it."""
    around = {"subnet": admin.get("primary_oim_admin_ip"), "netmask_bits": admin.get("netmask_bits")}
    return _subnet(around, "admin_network", 4, Findings())


def _section(items: list[Any], name: str, findings: Findings) -> dict[str, Any]:
    found = [keys for keys in map(_by_key, items) if name in keys]
    if len(found) > 1:
        findings.faults.append(f"Networks has {name} {len(found)} times. Keep one.")
    if found and not isinstance(found[0][name], dict) and (found[0][name] or "subnet" in found[0]):
        findings.faults.append(f"{name} is not a map. Indent subnet and netmask_bits below it.")
    return _by_key(found[0][name]) if found else {}


def _subnet(section: dict[str, Any], name: str, version: int, findings: Findings) -> Network | None:
    def value(key: str) -> str:
        # Only the latest edition has the IP version in its keys.
        spellings = [f"ipv{version}_{key}", *([key] if version == 4 else [])]
        texts = list(dict.fromkeys(filter(None, (_text(section.get(spelling)) for spelling in spellings))))
        if len(texts) > 1:
            findings.faults.append(f"{name}.{spellings[0]} is {texts[0]!r}, but {key} is {texts[1]!r}. Keep one.")
        return texts[0] if texts else ""

    subnet, bits = value("subnet"), value("netmask_bits").lstrip("/")
    if not subnet:
        return None
    start, _, own_bits = subnet.partition("/")
    address = parse_address(start)
    if address is None or address.version != version:
        findings.faults.append(f"the subnet of {name} is {subnet!r}, which is not an IPv{version} address.")
        return None
    try:
        networks = {ipaddress.ip_network(f"{address}/{text}", strict=False) for text in (bits, own_bits) if text}
    except ValueError:
        networks = set()
    if len(networks) != 1 or min(networks).prefixlen == 0:
        findings.faults.append(
            f"the netmask_bits of {name} is {bits!r}, but must be the prefix length of {subnet!r}, "
            f"from 1 to {address.max_prefixlen}."
        )
        return None
    return networks.pop()


def _compare(ours: Network, admin: Network | None, findings: Findings) -> None:
    if admin is None:
        findings.warnings.append("admin_network has no subnet, so an overlap with ib_network cannot be ruled out.")
    elif ours.overlaps(admin):
        findings.faults.append(f"ib_network {ours} overlaps admin_network {admin}. Give it a subnet of its own.")
    elif ours.prefixlen != admin.prefixlen:
        findings.warnings.append(
            f"the netmask_bits of ib_network ({ours.prefixlen}) and admin_network ({admin.prefixlen}) differ, which "
            f"Omnia forbids up to the edition with IB_IP. The InfiniBand addresses get /{ours.prefixlen}."
        )


def _dns(value: Any, findings: Findings) -> list[Address]:
    servers: list[Address] = []
    for item in value if isinstance(value, list) else [value]:
        for text in re.findall(r"[^\s,;]+", _text(item)):
            if (server := parse_address(text)) is None:
                findings.faults.append(f"ib_network.dns has {text!r}, which is not an IP address.")
            elif server not in servers:
                servers.append(server)
    return servers
