"""Runs the built modules, and plays, on lab hosts."""

import json
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def largest_size_of(binary):
    """The command holds the scan, the host checks and the report, and goes to few hosts."""
    return 3_500_000 if binary == "ibkit" else 2_000_000


def install(host, module):
    path = f"/usr/local/bin/{module}"
    if not host.exists(path):
        host.write(path, (CHECKOUT / "build" / "bin" / module).read_bytes(), 0o755)
    return path


def call(host, module, *, check=False, diff=False, **options):
    """The module's result, failed or not."""
    arguments = {**options, "_ansible_check_mode": check, "_ansible_diff": diff}
    done = host.run([install(host, module), "-"], input=json.dumps(arguments), check=False, timeout=300)
    result = json.loads(done.stdout)
    assert done.returncode == (1 if result.get("failed") else 0), done
    return result


def succeed(host, module, **options):
    result = call(host, module, **options)
    assert not result.get("failed"), result
    return result


def refuse(host, module, **options):
    """The message of a run that must fail without a change."""
    result = call(host, module, **options)
    assert result.get("failed") and not result["changed"], result
    return result["msg"]
