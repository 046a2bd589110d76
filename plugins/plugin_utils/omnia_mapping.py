"""Omnia's pxe_mapping_file.csv: one row for each node."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from pathlib import Path

from .omnia_network_spec import Address, Findings, NetworkSpec, parse_address
from .user_text import encoding_hint, read_text

GROUP_COLUMNS = ("FUNCTIONAL_GROUP_NAME", "GROUP_NAME")
VERSION_OF_COLUMN = {"IB_IP": 4, "IB_IPV4": 4, "IB_IPV6": 6}
IB_COLUMNS = ("IB_NIC_NAME", *VERSION_OF_COLUMN)
REQUIRED_COLUMNS = ("HOSTNAME", "ADMIN_IP")
USED_COLUMNS = (*GROUP_COLUMNS, *REQUIRED_COLUMNS, *IB_COLUMNS)
SEPARATORS = ",;\t|"
TYPED_FOR_NOTHING = ("-", "n/a", "na", "none", "null")
IF_MERGED = " If cells were merged, unmerge them and fill in each row."

HOST_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")
NIC_NAME = re.compile(
    r"((InfiniBand\.(PCIe\.)?Slot|NIC\.InfiniBand)\.[0-9a-f]+|InfiniBand\.Single)-0*[1-9][0-9]?", re.I | re.A
)
LIKE_AN_ADDRESS = re.compile(r"\b\d{1,3}(\.\d{1,3}){3}\b")
LIKE_AN_IB_TITLE = re.compile("^IB|INFINIBAND|IPOIB")
ROW_ID = re.compile(r"#\s*\d+")
TOTAL_OR_SPARE = re.compile(r"(?<!\S)((sub-?)?totals?|sum|count|spare|reserved|unused|empty|free)(?![\w.-])", re.I)


@dataclass
class Node:
    name: str
    admin_address: str
    groups: list[str]
    nic_name: str = ""  # empty beside a derived address
    addresses: dict[int, str] = field(default_factory=dict)  # in CIDR form, by IP version


def read_mapping(path: Path, spec: NetworkSpec, findings: Findings, *, derive: bool = True) -> list[Node]:
    """The nodes are fit for use only if there is no fault. `derive` is for a file without InfiniBand columns."""
    mapping = _Mapping(path.name, spec, findings, derive)
    try:
        return mapping.nodes(read_text(path))
    except OSError as error:
        findings.faults.append(f"{path.name}: it cannot be read: {error.strerror}.")
    except csv.Error as error:
        findings.faults.append(f"{path.name}: it is not CSV ({error}). Look for a quote that is not closed.")
    return []


def _bare(title: str) -> str:
    return re.sub(r"[^A-Z0-9]", "", title.upper())


COLUMN_OF_TITLE = {_bare(column): column for column in USED_COLUMNS}


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Numbered as a spreadsheet shows them."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return enumerate(([cell.strip() for cell in cells] for cells in reader), 1)


def _columns(cells: list[str]) -> list[str]:
    """With empty text for each one that we do not use."""
    return [COLUMN_OF_TITLE.get(_bare(cell), "") for cell in cells]


def _is_header(cells: list[str]) -> bool:
    return set(REQUIRED_COLUMNS) <= set(_columns(cells))


def _separator(text: str) -> str | None:
    lines = (line for line in text.splitlines() if "HOSTNAME" in _bare(line))
    return next((mark for line in lines for mark in SEPARATORS if _is_header(line.split(mark))), None)


def _has_address(cells: list[str]) -> bool:
    return any(LIKE_AN_ADDRESS.search(cell) or (":" in cell and parse_address(cell)) for cell in cells)


def _has_row_ids(rows: list[tuple[int, list[str]]]) -> bool:
    """Among 1, #2 and 3, the second is a node that is commented out."""
    firsts = [cells[0] for _, cells in rows if any(cells[1:]) and cells[0] and _has_address(cells[1:])]
    return all(first.startswith("#") for first in firsts)


class _Mapping:
    def __init__(self, file_name: str, spec: NetworkSpec, findings: Findings, may_derive: bool) -> None:
        self._file_name = file_name
        self._spec = spec
        self._findings = findings
        self._may_derive = may_derive
        self._derives = False
        self._row = 0
        self._above: dict[str, str] = {}  # the node before this one
        self._first_place: dict[object, str] = {}
        self._said: set[object] = set()

    def nodes(self, text: str) -> list[Node]:
        separator = _separator(text)
        nodes = []
        header: list[str] = []
        rows = [row for row in _rows(text, separator) if any(row[1])] if separator else []
        has_ids = _has_row_ids(rows)
        for self._row, cells in rows:
            if not any(map(LIKE_AN_ADDRESS.search, cells)) and _is_header(cells):
                header = self._header(cells)
            elif self._is_comment(cells, has_ids) or not (header or any(map(parse_address, cells))):
                continue  # the latter is a title
            elif self._is_whole(cells, header) and self._is_node(cells, header):
                nodes.append(self._node(dict(zip(header, cells))))
        if not header:
            self._findings.faults.append(
                f"{self._file_name}: no row names the columns HOSTNAME and ADMIN_IP. Save it as CSV, with its header."
            )
        elif not nodes:
            self._findings.warnings.append(f"{self._file_name}: it lists no node. Rows that start with # are comments.")
        return nodes

    def _place(self, column: str) -> str:
        return f"row {self._row}, column {column}" if column else f"row {self._row}"

    def _fault(self, column: str, text: str) -> None:
        self._findings.faults.append(f"{self._file_name}, {self._place(column)}: {text}{encoding_hint(text)}")

    def _warn(self, column: str, text: str) -> None:
        self._findings.warnings.append(f"{self._file_name}, {self._place(column)}: {text}{encoding_hint(text)}")

    def _header(self, cells: list[str]) -> list[str]:
        header = _columns(cells)
        for column in USED_COLUMNS:
            if header.count(column) > 1:
                self._fault(column, "there are several columns of this name. Keep one.")
        self._above = {}
        self._derives = False
        if "IB_NIC_NAME" in header:
            return header
        # A later edition's file whose columns are lost or misspelt has other addresses than the derived ones.
        if self._spec.is_later_edition or any(LIKE_AN_IB_TITLE.search(_bare(cell)) for cell in cells):
            self._warn("", "there is no column IB_NIC_NAME, so no node gets an InfiniBand address.")
        elif self._may_derive and not self._spec.is_faulty:
            self._derives = self._can_derive()
        return header

    def _can_derive(self) -> bool:
        subnet, bits = self._spec.subnets.get(4), self._spec.admin_bits
        start = "without InfiniBand columns, addresses are derived from ADMIN_IP, but"
        if subnet is None:
            self._warn("", f"{start} ib_network has no subnet. So no node gets an InfiniBand address.")
        elif bits is None:
            self._fault("", f"{start} admin_network lacks netmask_bits, or primary_oim_admin_ip. Add both.")
        elif bits != subnet.prefixlen:
            self._fault(
                "",
                f"{start} the netmask_bits of admin_network ({bits}) and ib_network ({subnet.prefixlen}) differ. "
                "Make them equal, as Omnia demands, or add the columns IB_NIC_NAME and IB_IP.",
            )
        return subnet is not None and bits == subnet.prefixlen

    def _is_comment(self, cells: list[str], has_ids: bool) -> bool:
        if not (ROW_ID.fullmatch(cells[0]) and _has_address(cells)):
            return cells[0].startswith("#")
        if not has_ids:
            self._warn(
                "", f"{cells[0]!r} makes it a comment, since other nodes have no #. If it is a node, drop the #."
            )
        return not has_ids

    def _is_whole(self, cells: list[str], header: list[str]) -> bool:
        if not header:
            self._fault("", "this node stands above the row that names the columns. Move it down.")
        elif any("\n" in cell and LIKE_AN_ADDRESS.search(cell) and self._has_row(cell, header) for cell in cells):
            self._fault("", "a quote is not closed, and takes in the rows below. Close or remove it.")
        elif any(cells[len(header) :]):
            self._fault(
                "", f"it has {len(cells)} cells for {len(header)} columns. Quote a cell that holds a separator."
            )
        else:
            return True
        return False

    def _is_node(self, cells: list[str], header: list[str]) -> bool:
        """A row with an address or a host's name is one, and is then faulted for what it lacks."""
        if _has_address(cells):
            return True
        name = dict(zip(header, cells)).get("HOSTNAME", "")
        filled = [cell for cell in cells if cell and cell.lower() not in TYPED_FOR_NOTHING]
        if name in filled and HOST_NAME.fullmatch(name) and not name.isdigit() and not TOTAL_OR_SPARE.match(name):
            return True
        words = [cell for cell in filled if not (cell.isdigit() or ROW_ID.fullmatch(cell))]
        if words and not any(map(TOTAL_OR_SPARE.search, words)):
            self._warn("", f"{words[0]!r} is no node, since its row has neither host name nor address. It is left out.")
        return False

    @staticmethod
    def _has_row(cell: str, header: list[str]) -> bool:
        return any(cell.count(mark) >= len(header) - 1 for mark in SEPARATORS)

    def _node(self, cells: dict[str, str]) -> Node:
        name, admin = cells.get("HOSTNAME", ""), cells.get("ADMIN_IP", "")
        if HOST_NAME.fullmatch(name):
            self._claim("HOSTNAME", name.lower())
        else:
            merged = self._if_merged("HOSTNAME", cells)
            self._fault("HOSTNAME", f"{name!r} is not a host name. Use letters, digits, dots and dashes.{merged}")
        if address := parse_address(admin):
            self._claim("ADMIN_IP", address)
        else:
            self._fault(
                "ADMIN_IP", f"{admin!r} is not an IP address.{_hint(admin)}{self._if_merged('ADMIN_IP', cells)}"
            )
        groups = [self._group(column, cells[column]) for column in GROUP_COLUMNS if cells.get(column)]
        for column in GROUP_COLUMNS:
            if self._if_merged(column, cells) and self._is_news((column, "")):
                self._warn(column, f"it is empty, so {name} is not in the group {self._above[column]!r}.{IF_MERGED}")
        node = Node(name, str(address), groups)
        if self._derives and address:
            node.addresses[4] = self._derived_address(address)
        self._add_infiniband(node, {key: text for key, text in cells.items() if text.lower() not in TYPED_FOR_NOTHING})
        self._above.update({column: text for column, text in cells.items() if text})
        return node

    def _if_merged(self, column: str, cells: dict[str, str]) -> str:
        """In CSV, only the first row of a merged cell has its text. Which empty cells were merged cannot be told."""
        return IF_MERGED if not cells.get(column) and column in self._above else ""

    def _derived_address(self, admin: Address) -> str:
        """As Omnia's configure-ib-network.sh: the subnet as it is written, plus the host bits of the admin address."""
        subnet = self._spec.subnets[4]
        start = self._spec.written_subnet or subnet.network_address
        address = IPv4Address((int(start) + (int(admin) & int(subnet.hostmask))) % 2**32)
        origin = f"{admin} gives the InfiniBand address {address}"
        way_out = "Correct the network spec, or add the columns IB_NIC_NAME and IB_IP."
        if admin.version != 4:
            self._fault("ADMIN_IP", f"{admin} gives no InfiniBand address, since Omnia derives that from IPv4 only.")
        elif admin in subnet:
            self._fault("ADMIN_IP", f"{admin} is in ib_network {subnet}. Give InfiniBand a subnet of its own.")
        elif not int(subnet.network_address) < int(address) < int(subnet.broadcast_address):
            self._fault("ADMIN_IP", f"{origin}, which no host of {subnet} can have. {way_out}")
        elif (first := self._first_place.setdefault(address, self._place(""))) != self._place(""):
            self._fault("ADMIN_IP", f"{origin}, as does {first}. {way_out}")
        return f"{address}/{subnet.prefixlen}"

    def _group(self, column: str, text: str) -> str:
        text = unicodedata.normalize("NFC", text)  # an accent by itself is no letter
        name = re.sub(r"[^\w.-]", "_", text)
        if name != text and self._is_news((column, text)):
            self._warn(column, f"the group {text!r} is named {name} in Ansible.")
        return name

    def _is_news(self, subject: object) -> bool:
        """True once for each subject, so that one cause does not give a line for every row."""
        is_new = subject not in self._said
        self._said.add(subject)
        return is_new

    def _claim(self, column: str, value: object) -> None:
        place = self._place(column)
        if (first := self._first_place.setdefault(value, place)) != place:
            self._fault(column, f"{value} is a duplicate of {first}. Each must be unique.")

    def _add_infiniband(self, node: Node, cells: dict[str, str]) -> None:
        node.nic_name = cells.get("IB_NIC_NAME", "")
        given = {column: cells[column] for column in VERSION_OF_COLUMN if cells.get(column)}
        if node.nic_name and not NIC_NAME.fullmatch(node.nic_name):
            self._fault(
                "IB_NIC_NAME",
                f"{node.nic_name!r} is none of InfiniBand.PCIe.Slot.X-Y, InfiniBand.Slot.X-Y, NIC.InfiniBand.X-Y and "
                "InfiniBand.Single-Y, with the slot X and the port Y.",
            )
        if given and not node.nic_name:
            merged = self._if_merged("IB_NIC_NAME", cells)
            self._fault("IB_NIC_NAME", f"it is empty, but {next(iter(given))} is set. Set both or neither.{merged}")
        if node.nic_name and not given:
            columns = " or ".join(column for column in VERSION_OF_COLUMN if column in cells) or "IB_IP"
            self._fault(columns, "it is empty, but IB_NIC_NAME is set. Set both or neither.")
        if "IB_IP" in given and "IB_IPV4" in given and given.pop("IB_IP") != given["IB_IPV4"]:
            self._fault("IB_IP", f"{cells['IB_IP']!r} differs from IB_IPV4. Keep one.")

        allowed = [column for column in given if VERSION_OF_COLUMN[column] in self._spec.versions]
        for column, text in given.items():
            if column in allowed:
                node.addresses[VERSION_OF_COLUMN[column]] = self._address(column, text)
            elif not allowed:
                self._fault(column, "it is the node's only address, but ib_addr_mode rules out its IP version.")
            elif self._is_news(column):
                self._warn(column, "this column is left out, here and below, since ib_addr_mode rules it out.")

    def _address(self, column: str, text: str) -> str:
        version = VERSION_OF_COLUMN[column]
        plain, slash, bits = text.partition("/")
        address = parse_address(plain)
        if address is None or address.version != version:
            self._fault(column, f"{text!r} is not an IPv{version} address.{_hint(plain)}")
            return ""
        self._claim(column, address)
        subnet = self._spec.subnets.get(version)
        if subnet is None:
            if not self._spec.is_faulty and self._is_news(column):
                self._fault(
                    column, f"the network spec gives ib_network no IPv{version} subnet for this column. Add one."
                )
            return ""
        reserved: list[Address] = [subnet.network_address, *([subnet.broadcast_address] if version == 4 else [])]
        if address not in subnet:
            self._fault(column, f"{address} is outside the subnet of ib_network, {subnet}.")
        elif address in reserved and subnet.num_addresses > 2:
            self._fault(column, f"{address} is the network or broadcast address of {subnet}. Choose a host address.")
        elif slash and bits != str(subnet.prefixlen):
            self._fault(column, f"{text!r} has another prefix length than ib_network, {subnet}. Leave it out.")
        return f"{address}/{subnet.prefixlen}"


def _hint(text: str) -> str:
    return " Leave out its leading zeros, which some programs read as octal." if re.search(r"(^|\.)0\d", text) else ""
