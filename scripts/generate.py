"""Writes the files that follow from a declaration. With --check, fails if one is stale.

Each role's meta/argument_specs.yml gives its defaults/main.yml and its part of docs/variables.md:

- A comment `# Subject: TITLE (PAGE.md, ...)` puts the variables below it into the table TITLE, which links to those
  pages of docs/. A page may have an anchor. This is a comment because Ansible's schema has no key for it.
- A description may end in `Default: WORDS.` Those words then fill the column Default, in place of the key `default`.

module_utils/results/checks.yml gives docs/checks.md.
"""

import argparse
import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

CHECKOUT = Path(__file__).resolve().parents[1]
ROLES_WITH_DEFAULTS = ("infiniband", "infiniband_opensm", "infiniband_awx")  # the planner reads the bring-up's itself
DEFAULTS_HEADER = "---\n# scripts/lint --fix writes this from meta/argument_specs.yml. Edit that file.\n"

VARIABLES_HEADER = """\
<!-- scripts/lint --fix writes this from roles/*/meta/argument_specs.yml. Edit those files. -->
# Variables

This page lists the variables that you can set: for [the bring-up](#bring-up) and the other playbooks, for
[hosts](#hosts), for [subnet managers](#subnet-managers) and for [AWX](#awx). [The glossary](glossary.md) explains the
terms.

Write versions in quotes, because YAML reads 24.10 as 24.1. Where a row refers to a module such as `ib_fabric`,
`ansible-doc ibkit.infiniband.ib_fabric` describes that module's options."""

# The heading and the introduction of each role's part.
PARTS = {
    "infiniband_stage": (
        "Bring-up",
        "The playbooks read these variables, and also those for hosts and subnet managers below. Set them for the\n"
        "group `all`, unless a row says that the value may differ by host. A relative path starts at the folder that\n"
        "you run `ansible-playbook` from.",
    ),
    "infiniband": (
        "Hosts",
        "The role `ibkit.infiniband.infiniband` reads these variables, whether it runs in your own playbook or in a\n"
        "bring-up. Each may differ by host.",
    ),
    "infiniband_opensm": (
        "Subnet managers",
        "The role `ibkit.infiniband.infiniband_opensm` reads these variables. It runs OpenSM on the hosts of the\n"
        "group `ib_subnet_managers`. `ansible-doc ibkit.infiniband.ib_opensm` has the details of each value.",
    ),
    "infiniband_awx": (
        "AWX",
        "The playbook `ibkit.infiniband.awx` reads these variables. If you also give it `mlnxos_switch_username` and\n"
        "`mlnxos_switch_password`, it stores them as the credential `IB Switches`, of the type `MLNX-OS Switch`.",
    ),
}

CHECKS_HEADER = """\
<!-- scripts/lint --fix writes this from module_utils/results/checks.yml. Edit that file. -->
# Checks

Every finding has the name of the check that made it. This page says what each check means and what to do about it:
for [the fabric](#fabric), [hosts](#hosts), [performance](#performance), [updates](#updates) and [the run](#the-run).
The first column has the check's name, as in `report.json`, and its title, as on the report's page.

One error makes the verdict `fail`. Warnings alone make it `warn`. A finding's own message names the place, and often
has more exact advice than this page. [The glossary](glossary.md) explains the terms."""


class _Dumper(yaml.SafeDumper):  # type: ignore[misc]
    """Writes YAML as ansible-lint wants it."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def choose_scalar_style(self) -> str:
        if "{{" in self.event.value:
            return ">"
        return '"' if super().choose_scalar_style() else ""


def read_specs(role: str) -> str:
    return (CHECKOUT / "roles" / role / "meta" / "argument_specs.yml").read_text(encoding="utf-8")


def declared_options(role: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each with its entry point and its name."""
    for entry_point, specs in yaml.safe_load(read_specs(role))["argument_specs"].items():
        for name, option in specs.get("options", {}).items():
            yield entry_point, name, option


def defaults_file(role: str) -> str:
    defaults = {name: option["default"] for _, name, option in declared_options(role) if "default" in option}
    return DEFAULTS_HEADER + str(yaml.dump(defaults, Dumper=_Dumper, sort_keys=False, width=130))


def subjects_by_variable(role: str) -> dict[str, str]:
    subjects, subject = {}, None
    for line in read_specs(role).splitlines():
        if line == "    options:":
            subject = None
        elif comment := re.fullmatch(r" *# Subject: (.+ \(.+\))", line):
            subject = comment[1]
        elif option := re.fullmatch(r" {6}(\w+):", line):
            if subject is None:
                sys.exit(f"{option[1]} of the role {role} has no comment `# Subject: TITLE (PAGE.md)` above it.")
            subjects[option[1]] = subject
    return subjects


def link_to(target: str) -> str:
    return f"[{target.partition('#')[0]}]({target})"


def markdown(text: str) -> str:
    """From Ansible's markup."""
    text = re.sub(r"\bC\(docs/(.+?)\)", lambda found: link_to(found[1]), text)
    text = re.sub(r"\bC\((examples/.+?)\)", r"[\1](../\1)", text)
    return re.sub(r"\b[CM]\((?:ibkit\.infiniband\.)?(.+?)\)", r"`\1`", text)


def table(headings: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    first, *others = ("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (headings, *rows))
    return "\n".join([first, "|---" * len(headings) + "|", *others])


def default_in_words(option: dict[str, Any]) -> str:
    if "default" not in option:
        return "required" if option.get("required") else "unset"
    value = option["default"]
    if value in ("", [], {}):
        return "none"
    return f"`{value}`" if isinstance(value, str) else "`" + json.dumps(value).replace('"', "") + "`"


def variable_row(entry_point: str, name: str, option: dict[str, Any]) -> tuple[str, str, str]:
    meaning, _, default = markdown(option["description"]).partition(" Default: ")
    if entry_point == "host_variables":
        meaning += " It may differ by host."
    return f"`{name}`", default.removesuffix(".") or default_in_words(option), meaning


def variables_page() -> str:
    blocks = [VARIABLES_HEADER]
    for role, (heading, introduction) in PARTS.items():
        subjects = subjects_by_variable(role)
        rows: dict[str, list[tuple[str, str, str]]] = {}
        for entry_point, name, option in declared_options(role):
            rows.setdefault(subjects[name], []).append(variable_row(entry_point, name, option))
        blocks += [f"## {heading}", introduction]
        for subject, own_rows in rows.items():
            title, _, pages = subject.removesuffix(")").rpartition(" (")
            blocks += [f"### {title}", f"See {' and '.join(map(link_to, pages.split(', ')))}."]
            blocks.append(table(("Variable", "Default", "Meaning"), own_rows))
    return "\n\n".join(blocks) + "\n"


def checks_page() -> str:
    parts = yaml.safe_load((CHECKOUT / "module_utils" / "results" / "checks.yml").read_text(encoding="utf-8"))
    blocks = [CHECKS_HEADER]
    for heading, part in parts.items():
        rows = [
            (f"`{check['name']}`<br>{check['title']}", check["severity"], check["meaning"], check["action"])
            for check in part["checks"]
        ]
        blocks += [f"## {heading}", part["introduction"], table(("Check", "Severity", "Meaning", "What to do"), rows)]
    return "\n\n".join(blocks) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    files = {f"roles/{role}/defaults/main.yml": defaults_file(role) for role in ROLES_WITH_DEFAULTS}
    files |= {"docs/variables.md": variables_page(), "docs/checks.md": checks_page()}
    status = 0
    for name, wanted in files.items():
        path = CHECKOUT / name
        if path.exists() and path.read_text(encoding="utf-8") == wanted:
            continue
        if check:
            print(f"{name} is stale. Run scripts/lint --fix.", file=sys.stderr)
            status = 1
        else:
            path.write_text(wanted, encoding="utf-8")
    return status


if __name__ == "__main__":
    sys.exit(main())
