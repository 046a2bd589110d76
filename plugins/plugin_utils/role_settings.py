"""What the variables of the role `infiniband` ask of each module.

This is not Jinja because Ansible compiles each expression anew for each host, which took half of a converged run.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleFilterError
from ansible.module_utils.parsing.convert_bool import boolean
from jinja2.runtime import Context

from .variables import read_variable

Options = dict[str, Any]

# Those that have a default. Any other counts as unset while it refers to something undefined, as `is defined` has it.
# Ansible may import this anew for each host and task, so the generated file is searched, not parsed.
_DEFAULTS = Path(__file__).resolve().parents[2] / "roles" / "infiniband" / "defaults" / "main.yml"
NEVER_UNSET = {
    line.partition(":")[0].removeprefix("infiniband_")
    for line in _DEFAULTS.read_text(encoding="utf-8").splitlines()
    if line.startswith("infiniband_")
}


class RoleSettings:
    """Variables are named without their `infiniband_`."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._values: dict[str, Any] = {}
        self._found_facts: Any = None

    def options(self, module: str) -> Options:
        """Empty if the variables ask nothing of the module."""
        builders = {
            "ib_repo": self._repository,
            "ib_ofed": self._driver,
            "ib_hca_fw": self._firmware,
            "ib_sriov": self._sriov,
            "ib_ipoib": self._ipoib,
            "ib_tuning": self._tuning,
            "ibkit": self._command,
        }
        return {name: value for name, value in builders[module]().items() if value is not None}

    def curable(self, module: str) -> list[str]:
        """The kinds of missing prerequisite that the run may yet supply."""
        if module == "ib_hca_fw":
            return []
        kinds = ["software"]
        if module == "ib_sriov" or self._get("port_protocols"):
            kinds.append("port_protocol")
        if self._wants_connected() and self._stack() != "inbox":
            kinds.append("connected_mode")
        return kinds

    def names_stack(self) -> bool:
        """Whether the user has asked for a driver, rather than the defaults."""
        names = ("stack", "ofed_bundle", "apt_repository", "yum_repository")
        return self._stack() != "mlnx_ofed" or any(map(self._get, names))

    def _repository(self) -> Options:
        if not self._is("configure_repos") or self._stack() == "inbox" or self._get("ofed_bundle"):
            return {}
        debian = self._is_debian()
        return {
            "url": self._get("apt_repository" if debian else "yum_repository"),
            "gpg_keys": self._get("gpg_key"),
            "priority": self._get("apt_priority") if debian else None,
            "pin": self._get("apt_pin_release"),
            "stack": self._stack(),
            "version": self._get("ofed_version"),
            "check_driver": self._early_driver_checks(),
            **self._alike("refresh_keys", "mirror"),
        }

    def _early_driver_checks(self) -> list[str]:
        if self._get("install_kernel_modules") is not None and not self._is("install_kernel_modules"):
            return []
        return ["dkms"] if "storage" in (self._get("skip_driver_checks") or []) else ["dkms", "storage"]

    def _driver(self) -> Options:
        self._is("allow_reboot")  # a slip here would otherwise show only once the repository is set up
        tools = self._get("tools") or []
        fetches_images = self._get("firmware_images") or self._is("stage_fetches_images")
        tools = tools.split(",") if isinstance(tools, str) else list(tools)
        return {
            "stack": self._stack(),
            "version": self._get("ofed_version"),
            "bundle": self._get("ofed_bundle") or None,
            "state": "latest" if self._is("upgrade") else "present",
            "package": self._get("ofed_package"),
            "user_space": self._get("install_mlnx_ofed"),
            "kernel_modules": self._get("install_kernel_modules"),
            "headers_package": self._get("kernel_headers_package"),
            "tools": tools + (["curl", *self._zip_reader()] if fetches_images else []),
            "dkms_hook": self._get("dkms_postinst"),
            "ipoib_enhanced": self._enhanced(),
            "allow_reload": self._get("allow_driver_reload"),
            "skip_checks": self._get("skip_driver_checks"),
            **self._alike("allow_firmware_updater", "removable_packages"),
        }

    def _zip_reader(self) -> list[str]:
        """On the RHEL family, rpm needs libarchive itself. Where its name is not known, the module asks for it."""
        system = self._facts()["infiniband"]["os"]
        renamed_in = {"debian": 13, "ubuntu": 24}.get(system["id"])
        if renamed_in is None:
            return []
        major = str(system["version"]).partition(".")[0]  # Debian's testing has none
        return ["libarchive13" if major.isdigit() and int(major) < renamed_in else "libarchive13t64"]

    def _firmware(self) -> Options:
        if not self._get("firmware_images"):
            return {}
        return {
            "images": self._get("firmware_images"),
            "psid": self._get("firmware_psid") or None,
            "exclude_local_devices": self._get("exclude_devices") or None,
            **self._alike("allow_downgrade"),
        }

    def _sriov(self) -> Options:
        if not self._get("hca_devices"):
            return {}
        return {"devices": self._get("hca_devices"), **self._alike("guid_prefix", "guid_scheme", "allow_vf_loss")}

    def _ipoib(self) -> Options:
        interfaces = self._interfaces()
        if not interfaces:
            return {}
        if self._wants_connected():
            interfaces = [
                item if "mode" in item else {"mode": "connected", "mtu": 65520, **item} for item in interfaces
            ]
        return {
            "interfaces": interfaces,
            "backend": self._get("ipoib_backend"),
            "source_routing": self._get("ipoib_source_routing"),
            "base_address": self._facts().get("default_ipv4", {}).get("address"),
            "exclude": self._get("exclude_devices") or None,
            **self._alike("allow_disconnect"),
        }

    def _tuning(self) -> Options:
        wishes = {
            **self._alike("mpi_defaults", "mpi_ports", "mpi_home", "memlock", "firewall_ports", "node_descriptions"),
            "mpi_environment": self._get("mpi_environment") or None,
            "port_protocols": self._get("port_protocols") or None,
        }
        if all(value is None for value in wishes.values()):
            return {}
        return {
            **wishes,
            "exclude": self._get("exclude_devices") or None,
            **self._alike("open_mpi_homes", "firewall_zone", "allow_disconnect"),
        }

    def _command(self) -> Options:
        installs = self._is("install_command")
        # Stale settings would fail a healthy host, so those of an earlier installation are kept up to date.
        if not installs and not self._facts().get("infiniband", {}).get("has_command_settings"):
            return {}
        checks = {
            "exclude": self._get("exclude_devices"),
            "ports": self._get("expected_ports"),
            "rate_gbps": self._get("expected_rate_gbps"),
            "skip_checks": self._get("skip_host_checks"),
        }
        given = {name: value for name, value in checks.items() if value}
        return {"install": installs, "path": self._get("command_path") or None, "host_options": given}

    def _interfaces(self) -> list[Any]:
        given = self._get("ipoib_interfaces") or []
        items = [given] if isinstance(given, (Mapping, str)) else list(given)
        for item in items:
            if not isinstance(item, Mapping):
                raise AnsibleFilterError(
                    f"infiniband_ipoib_interfaces has the item '{item}', which must be a map such as "
                    "{iface: ib0, address: 10.0.0.1/24}."
                )
        return items

    def _stack(self) -> str:
        return self._get("stack") or ("doca" if str(self._get("ofed_package")).startswith("doca") else "mlnx_ofed")

    def _enhanced(self) -> bool | None:
        """None where the driver's setting is left as it is."""
        interfaces = self._interfaces()
        if not interfaces or self._is_debian():
            return None
        if not self._is("ipoib_enhanced"):
            return False
        # Enhanced IPoIB, the default, would take away the connected mode that an item names and the host has.
        return None if any(item.get("mode") == "connected" for item in interfaces) else True

    def _wants_connected(self) -> bool:
        return self._enhanced() is False

    def _is_debian(self) -> bool:
        return bool(self._facts()["infiniband"]["os"]["family"] == "Debian")

    def _facts(self) -> Any:
        if self._found_facts is None:
            self._found_facts = self._context.resolve("ansible_facts")
        return self._found_facts

    def _alike(self, *names: str) -> Options:
        return {name: self._get(name) for name in names}

    def _is(self, name: str) -> bool:
        try:
            return bool(boolean(self._get(name) or False))
        except TypeError:
            raise AnsibleFilterError(f"infiniband_{name} is '{self._get(name)}', but must be true or false.") from None

    def _get(self, name: str) -> Any:
        if name not in self._values:
            self._values[name] = read_variable(self._context, f"infiniband_{name}", may_dangle=name not in NEVER_UNSET)
        return self._values[name]
