"""Prints the options of the given argument_specs.yml files as JSON, by role and entry point."""

import json
import sys
from pathlib import Path

import yaml

specs = {path.parents[1].name: yaml.safe_load(path.read_bytes())["argument_specs"] for path in map(Path, sys.argv[1:])}
print(json.dumps({role: {name: one.get("options", {}) for name, one in each.items()} for role, each in specs.items()}))
