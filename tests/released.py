"""The collection's interface, a line for each promise. Run this file to add the new ones to released.txt."""

import re
import runpy
import sys
from pathlib import Path

import yaml

CHECKOUT = Path(__file__).resolve().parents[1]
RELEASED = CHECKOUT / "tests" / "released.txt"
HEADER = "# What every later release must keep. tests/released.py adds to this list, and nothing is ever taken out.\n"
VARIABLE = re.compile(
    r"(infiniband|clusterkit|hca|hpcx|iffu|mft|mlnxos|ofed|switch|ufm_telemetry)_\w+"
    r"|cable_part_number|ib_device|pass_fail_criteria"
)
# Roles, the starts of names, and keys of pass_fail_criteria.
NO_VARIABLE = re.compile(r"infiniband_(awx|opensm|stage\w*)|\w+_|hca_fw_update|mlnxos_(configure|upgrade)")


def _text_of(*patterns):
    return "\n".join(path.read_text() for pattern in patterns for path in CHECKOUT.glob(pattern))


def _entries(title, entries, parent=""):
    for name, entry in entries.items():
        start = f"{title} {parent}{name}"
        yield f"{start}: {entry.get('type', 'str')}" + (f" of {entry['elements']}" if "elements" in entry else "")
        yield from (f"{start}: alias {alias}" for alias in entry.get("aliases", []))
        yield from (f"{start}: choice {choice}" for choice in entry.get("choices", []))
        for key in ("suboptions", "options", "contains"):
            yield from _entries(title, entry.get(key, {}), f"{parent}{name}.")


def _modules():
    """The build derives a binary's options from its manual. A return value must also be a string in the source."""
    shared_options = runpy.run_path(str(CHECKOUT / "cmake" / "option_table.py"))["shared_options"]
    libraries = set(re.findall(r'"(\w+)"', _text_of("module_utils/**/*.cpp", "module_utils/**/*.h")))
    for source in CHECKOUT.glob("modules/*.cpp"):
        manual = yaml.safe_load((CHECKOUT / "plugins" / "modules" / f"{source.stem}.yml").read_text())
        options, fragments = (manual["DOCUMENTATION"][key] for key in ("options", "extends_documentation_fragment"))
        for name in [fragments] if isinstance(fragments, str) else fragments:
            options.update(shared_options(CHECKOUT / "plugins" / "doc_fragments", name))
        strings = libraries | set(re.findall(r'"(\w+)"', source.read_text()))
        yield from _entries(f"module {source.stem} option", options)
        for line in _entries(f"module {source.stem} returns", manual.get("RETURN", {})):
            if re.search(r"(\w+):", line)[1] in strings:
                yield line


def _inventories():
    for path in CHECKOUT.glob("plugins/inventory/*.py"):
        manual = yaml.safe_load(re.search(r'DOCUMENTATION = r"""(.*?)"""', path.read_text(), re.DOTALL)[1])
        yield from _entries(f"inventory {path.stem} option", manual["options"])


def _roles():
    for role in CHECKOUT.glob("roles/*"):
        specs = yaml.safe_load((role / "meta" / "argument_specs.yml").read_text())["argument_specs"]
        for entry_point, spec in specs.items():
            # Only the playbooks use infiniband_stage.
            if role.name != "infiniband_stage" and (role / "tasks" / f"{entry_point}.yml").exists():
                yield f"role {role.name} entry point {entry_point}"
            yield from _entries("variable", spec.get("options", {}))


class _AskedNames(set):
    """A template's context that has no variable, and notes those that it is asked for."""

    def __contains__(self, name):
        self.add(name)
        return False


def _documented_variables():
    """Many of the playbooks' variables have no declared type. One counts while the manual and the code both name it."""
    from plugins.filter.nvidia_bundles import nvidia_bundles

    composed = _AskedNames()
    nvidia_bundles(composed, True)
    code = _text_of("playbooks/*.yml", "roles/**/*.yml", "plugins/filter/*.py", "plugins/*/firmware_stage.py")
    used = set(re.findall(r"\w+", code)).union(composed)
    named = set(re.findall(r"`(\w+)`", _text_of("docs/*.md")))
    return (f"variable {name}" for name in named & used if VARIABLE.fullmatch(name) and not NO_VARIABLE.fullmatch(name))


def present():
    playbooks = (f"playbook {path.stem}" for path in CHECKOUT.glob("playbooks/*.yml"))
    return {*_modules(), *_inventories(), *_roles(), *_documented_variables(), *playbooks}


def released():
    return {line for line in RELEASED.read_text().splitlines() if not line.startswith("#")}


if __name__ == "__main__":
    sys.path.insert(0, str(CHECKOUT))
    RELEASED.write_text(HEADER + "".join(f"{line}\n" for line in sorted(released() | present())))
