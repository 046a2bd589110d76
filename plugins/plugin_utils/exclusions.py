"""Refuses an inventory that may count on NVIDIA's bring-up tool to spare devices which we would burn."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleActionFail

from .inventory import Variables, read_variables

EXCLUSIONS = ("exclude_devices", "exclude_ports")
IMAGES = ("hca_fw_image_url", "infiniband_firmware_images", "switch_fw_image_url", "iffu_image_url", "mlnxos_image_url")


def refuse_nvidias_exclusions(templar: Any, variables: Variables, hosts: Mapping[str, Variables]) -> None:
    """An image counts for the task or for one of `hosts`. An exclusion counts for any host, whatever --limit is."""
    image = next(filter(None, (_first_set(templar, one, IMAGES) for one in (variables, *hosts.values()))), None)
    if image is None:
        return
    for host in (None, *variables["groups"]["all"]):
        own = variables if host is None else hosts[host] if host in hosts else variables["hostvars"][host]
        refuse_own_exclusions(templar, own, host or variables["inventory_hostname"], image)


def refuse_own_exclusions(templar: Any, variables: Variables, host: str, image: str) -> None:
    """`image` says what names one."""
    if name := _first_set(templar, variables, EXCLUSIONS):
        raise AnsibleActionFail(
            f"{name} is set for {host}, and {image} names a firmware image. "
            f"NVIDIA's tool may spare what {name} lists, but this collection would burn it. List switches, and "
            "adapters that are burnt in band, under exclude in infiniband_rollout_options, or a module's option "
            "exclude, which spares their cables too. Spare a host's own cards with infiniband_exclude_devices or "
            "infiniband_firmware_psid, or by "
            f"giving that host no image. Then remove or rename {name}."
        )


def _first_set(templar: Any, variables: Variables, names: tuple[str, ...]) -> str | None:
    """One that cannot be worked out here may have a value on its host."""
    found = read_variables(templar, variables, [name for name in names if name in variables])
    return next(
        (name for name, value in {**found["values"], **found["undefined"], **found["broken"]}.items() if value), None
    )
