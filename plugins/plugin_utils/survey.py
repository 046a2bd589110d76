"""Refuses an answer to AWX's survey that may no longer be what the user typed."""

from __future__ import annotations

import re

from ansible.errors import AnsibleActionFail

from .inventory import Variables


def refuse_misread_versions(variables: Variables) -> None:
    """From 2.19 on, ansible-core reads AWX's `!unsafe '2.10'` as 2.1. A version such as 2.11 or 24.04 loses nothing."""
    for name in variables:
        value = variables[name] if name.startswith("infiniband_survey_") and name.endswith("_version") else None
        if isinstance(value, float) and re.fullmatch(r"\d+\.\d", str(value)):
            raise AnsibleActionFail(
                f"The answer {name} may be {value} or {value}0, since Ansible has read it as a number. "
                "Type a space after it, or put the version into the inventory, in quotes."
            )
