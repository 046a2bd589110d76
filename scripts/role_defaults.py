"""Writes each role's defaults/main.yml from its meta/argument_specs.yml. With --check, fails if one is stale."""

import argparse
import sys
from pathlib import Path

import yaml

CHECKOUT = Path(__file__).resolve().parents[1]
ROLES = ("infiniband", "infiniband_opensm", "infiniband_awx")
HEADER = "---\n# scripts/lint --fix writes this from meta/argument_specs.yml. Edit that file.\n"


class _Dumper(yaml.SafeDumper):  # type: ignore[misc]
    """Writes YAML as ansible-lint wants it."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def choose_scalar_style(self) -> str:
        if "{{" in self.event.value:
            return ">"
        return '"' if super().choose_scalar_style() else ""


def defaults_file(role: Path) -> str:
    entry_points = yaml.safe_load((role / "meta" / "argument_specs.yml").read_text())["argument_specs"]
    defaults = {
        name: option["default"]
        for entry_point in entry_points.values()
        for name, option in entry_point.get("options", {}).items()
        if "default" in option
    }
    return HEADER + str(yaml.dump(defaults, Dumper=_Dumper, sort_keys=False, width=130))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    status = 0
    for role in (CHECKOUT / "roles" / name for name in ROLES):
        path, wanted = role / "defaults" / "main.yml", defaults_file(role)
        if path.exists() and path.read_text() == wanted:
            continue
        if check:
            print(f"{path.relative_to(CHECKOUT)} is stale. Run scripts/lint --fix.", file=sys.stderr)
            status = 1
        else:
            path.write_text(wanted)
    return status


if __name__ == "__main__":
    sys.exit(main())
