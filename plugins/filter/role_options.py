from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jinja2 import pass_context
from jinja2.runtime import Context

from ..plugin_utils.role_settings import RoleSettings

DOCUMENTATION = r"""
name: role_options
short_description: Turn the variables of the role infiniband into its modules' options
description:
  - Gives the C(options) by module, without the modules that have no work, and the kinds of missing prerequisite
    that are C(curable), since the run may yet supply them. C(names_stack) is false if only the defaults ask for a
    driver. It serves the role C(infiniband).
options:
  _input:
    description: Names of modules.
    type: list
    elements: str
    required: true
"""


@pass_context
def role_options(context: Context, modules: list[str]) -> dict[str, Any]:
    settings = RoleSettings(context)
    wanted = {module: options for module in modules if (options := settings.options(module))}
    curable = {module: settings.curable(module) for module in wanted}
    return {"options": wanted, "curable": curable, "names_stack": settings.names_stack()}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"role_options": role_options}
