"""Runs ib_fabric on files, which takes no fabric."""

import json
import subprocess

from running import CHECKOUT

BINARY = CHECKOUT / "build" / "bin" / "ib_fabric"


def call(*wrapper, **options):
    arguments = json.dumps(options, default=str)
    return json.loads(subprocess.run([*wrapper, BINARY, "-"], input=arguments, capture_output=True, text=True).stdout)
