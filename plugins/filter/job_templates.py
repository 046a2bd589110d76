from __future__ import annotations

from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import yaml

from ..plugin_utils.binaries import COLLECTION

DOCUMENTATION = r"""
name: job_templates
short_description: List AWX's job templates, those of a playbook's stages first and in their order
description:
  - Each is the C(_infiniband_job_template) of a stage's own playbook, with the C(stage). One that the playbook does
    not run says which it comes C(after). The report is the last that is C(in_workflow). It serves the role
    C(infiniband_awx).
options:
  _input:
    description: The playbook's name.
    type: str
    required: true
"""


def job_templates(playbook: str) -> list[dict[str, Any]]:
    plays = {path.stem: yaml.safe_load(path.read_bytes()) for path in (COLLECTION / "playbooks").glob("*.yml")}
    templates = {name: each[0].get("vars", {}).get("_infiniband_job_template") for name, each in plays.items()}
    imports = [PurePath(play["ansible.builtin.import_playbook"]) for play in plays[playbook]]
    stages = [path.stem for path in imports if path.parent.name == "stages"]
    for name, template in templates.items():
        if template and "after" in template:
            stages.insert(stages.index(template["after"]) + 1, name)
    stages.append("report")
    others = sorted(name for name, template in templates.items() if template and name not in stages)
    return [{"stage": name, "in_workflow": name in stages, **templates[name]} for name in stages + others]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"job_templates": job_templates}
