"""Runs several compiled modules in check mode in one ssh call, to learn whether a host has anything left to do."""

from __future__ import annotations

from ansible.module_utils.parsing.convert_bool import boolean

from ..plugin_utils import mailbox
from ..plugin_utils.transfers import upload
from ..plugin_utils.vf_guids import takes_default_prefix, with_several_hosts
from .binary import ActionModule as OneModule
from .binary import Result

OPEN_ENDS = ("failed", "missing_prerequisite", "unknown", "reboot_required", "reboot_settled_elsewhere")


class ActionModule(OneModule):
    _VALID_ARGS = frozenset({"settings", "check", "peek", "bundles", "reply"})

    def _work(self, variables: Result) -> Result:
        given = self._task.args
        bundles = given.get("bundles", {})
        options = {**given["settings"]["options"], **bundles.get("modules", {})}
        if "ib_ofed" in options:
            options["ib_ofed compare"] = {**options["ib_ofed"], "compare_only": True}
        check, peek = ([name for name in given.get(key, []) if name in options] for key in ("check", "peek"))
        if bundles.get("uploads"):
            upload(self, bundles["uploads"], large=True)

        self._task.check_mode, self._task.diff = True, False
        calls = {name: options[name] for name in check + peek}
        if "ib_sriov" in calls:
            calls["ib_sriov"] = with_several_hosts(options["ib_sriov"], variables)
        if "ib_bundle mft" in calls:
            calls["ib_bundle mft"] = {**options["ib_bundle mft"], **_coming_package(options["ib_ofed"])}
        results = self._deliver_together(calls, variables, optional=peek)
        if "ib_sriov" in results:
            sriov = results["ib_sriov"] = self._retry_if_alone(results["ib_sriov"], options["ib_sriov"], variables)
            sriov["has_default_prefix"] = takes_default_prefix(options["ib_sriov"])
        if "ib_ofed compare" in results:
            results["ib_ofed compare"]["is_asked_for"] = given["settings"]["names_stack"]
        for name, result in results.items():
            result["settled"] = result.get("changes") == [] and not any(map(result.get, OPEN_ENDS))
            curable = given["settings"]["curable"].get(name, ["software"])
            result["refused"] = bool(result.get("failed")) and result.get("missing_prerequisite") not in curable
        modules = {name: results[name] for name in check}
        if given.get("reply"):
            mailbox.reply(variables["inventory_hostname"], "dry_run", {"results": modules})
        # The others run again for real, and warn then.
        settled = [result for result in results.values() if result["settled"]]
        return {
            "changed": False,
            "modules": modules,
            "settled": len(settled) == len(check + peek),
            "refusals": [result["msg"] for result in modules.values() if result["refused"]],
            "warnings": [text for result in settled for text in result.pop("warnings", [])] + bundles.get("idle", []),
        }


def _coming_package(driver: Result) -> Result:
    """The real run installs the driver first, so MFT's check mode must know what that will bring."""
    is_coming = "package" in driver and "bundle" not in driver and boolean(driver.get("user_space", True), strict=False)
    return {"stack_package": driver["package"]} if is_coming else {}
