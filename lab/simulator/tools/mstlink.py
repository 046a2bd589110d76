"""mstlink's reading of a plug, through the fabric."""

import json
from typing import Any

from lab.process import LabError
from lab.simulator.call import Call
from lab.simulator.machine import Machine
from lab.simulator.tools import in_band, mst

OPTIONS = {"device=": "-d --device", "port=": "-p --port", "module": "-m", "counters": "-c", "json": "--json"}


def main(call: Call, machine: Machine) -> int:
    options = mst.parse(call, OPTIONS).options
    if "json" not in options:
        raise mst.refusal("The lab's stand-in answers only with --json.")
    node = in_band.reach(call, machine, options.get("device", ""))
    if not node:
        return _refuse(call, f'Failed to open device: "{options.get("device")}", No such file or directory')
    if node.is_switch and "port" not in options:
        return _refuse(call, "Please provide a valid port number")
    try:
        readings = node.ask("readings", int(options.get("port", "1")))
    except LabError:
        return _refuse(call, "Invalid port number!")
    module = readings["module"]
    if not module.get("readable", True):
        return _refuse(call, "Showing Module Info via PDDR raised the following exception: ME_MAD_SEND_FAILED")
    sections = {}
    if "module" in options:
        sections["Module Info"] = {
            "Vendor Part Number": module.get("part_number") or "N/A",
            "Vendor Serial Number": module.get("serial_number") or "N/A",
            "FW Version": module.get("firmware") or "N/A",
            "Temperature [C]": _temperature(module),
        }
    if "counters" in options:
        names = ("Raw Physical BER", "Effective Physical BER", "Symbol BER")
        sections["Physical Counters and BER Info"] = {
            name: f"{coefficient}E-{magnitude}"
            for name, (coefficient, magnitude) in zip(names, readings["rates"], strict=True)
        }
    call.print(json.dumps({"result": {"output": sections}, "status": {"code": 0, "message": "success"}}, indent=4))
    return 0


def _temperature(module: dict[str, Any]) -> str:
    if module.get("kind", "copper") == "copper":
        return "N/A"
    return "{:d} [{:d}..{:d}]".format(*map(int, (module["temperature"], *module["temperature_limits"])))


def _refuse(call: Call, message: str) -> int:
    call.print(json.dumps({"status": {"code": 1, "message": message}}, indent=4))
    return 1
