"""Routes on ibsim, as the real ibtracert follows them."""

import re


def ibtracert(fabric, source, destination):
    """Each node that the packet leaves, with the port."""
    guids = [hex(fabric.wiring.devices[name].port_guid()) for name in (source, destination)]
    printed = fabric.run("ibtracert", "--Guid", *guids).stdout
    names = re.findall(r'"(?:MF0;)?(\w+)', printed)
    return list(zip(names, map(int, re.findall(r"^\[(\d+)\]", printed, re.MULTILINE)), strict=False))
