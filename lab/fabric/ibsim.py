"""One ibsim process, its console, and the programs that attach to it."""

import os
import re
import secrets
import select
import shutil
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

from lab.fabric.front import Front
from lab.fabric.registers import Registers
from lab.fabric.wiring import End, Wiring
from lab.process import LabError, environment

PRELOAD = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"), "umad2sim/libumad2sim.so")
PROMPT = b"sim> "
# An orphaned ibsim spins for ever on its closed console.
DIES_WITH_US = ("setpriv", "--pdeathsig", "KILL")

Word = str | int | Path


@dataclass
class Manager:
    """An OpenSM that stays running."""

    fabric: "Fabric"
    process: subprocess.Popen[bytes]
    log: Path

    def wait_for(self, text: str, count: int = 1, timeout: float = 120) -> None:
        """Until the log has `text` that many times: "SUBNET UP", "Entering STANDBY state", "Entering MASTER state"."""
        deadline = time.monotonic() + timeout
        while (logged := self.log.read_text(errors="replace") if self.log.exists() else "").count(text) < count:
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise LabError(f"OpenSM did not log '{text}':\n{logged[-3000:]}")
            time.sleep(0.02)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self.fabric.detach(self.process.pid)


class Fabric:
    """Runs while its `with` block does. It needs no root, and takes at most 10 clients at a time.

    With `registers`, its devices answer requests for their access registers, from the state in `self.registers`.
    """

    def __init__(self, wiring: Wiring | Path, *, registers: bool = False) -> None:
        if registers and not isinstance(wiring, Wiring):
            raise LabError("Registers need a Wiring, not a net file.")
        self._net = wiring.net_file() if isinstance(wiring, Wiring) else wiring.read_text(errors="replace")
        self.wiring = wiring if isinstance(wiring, Wiring) else Wiring()
        self.socket_name = f"ibkit-{secrets.token_hex(6)}"
        self._processes: list[subprocess.Popen[bytes]] = []
        self._registers = Registers(self.wiring) if registers else None
        self._front: Front | None = None

    @property
    def registers(self) -> Registers:
        if not self._registers:
            raise LabError("This fabric was started without registers=True.")
        return self._registers

    def __enter__(self) -> Self:
        if not PRELOAD.exists():
            raise LabError("ibsim is not installed. Install the packages in lab/packages.txt.")
        self.folder = Path(tempfile.mkdtemp(prefix="ibkit-fabric-"))
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._front:
            self._front.close()
        for process in reversed(self._processes):
            with process:
                process.kill()
        shutil.rmtree(self.folder)

    def _start(self) -> None:
        (self.folder / "net").write_text(self._net)
        nodes = re.findall(r"^(Switch|Ca|Hca|Rt)\s+(\d+)", self._net, re.MULTILINE)
        switches = sum(kind == "Switch" for kind, _ in nodes)
        sizes = ["-N", len(nodes), "-S", switches + 1, "-P", sum(int(ports) for _, ports in nodes) + switches]
        with (self.folder / "ibsim.log").open("wb") as log:
            self._ibsim = subprocess.Popen(
                [*DIES_WITH_US, "ibsim", "--start", *map(str, sizes), "net"],
                cwd=self.folder,
                env={**environment(), "IBSIM_SOCKNAME": self.socket_name},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
            )
        self._processes.append(self._ibsim)
        self._read_to_prompt()
        self.console("Attached")  # The first prompt comes before its sockets exist.
        if self._registers:
            self._front = Front(self.socket_name, self._registers)

    def _read_to_prompt(self) -> str:
        assert self._ibsim.stdout
        printed = b""
        while not printed.endswith(PROMPT):
            ready = select.select([self._ibsim.stdout], [], [], 300)[0]
            if not ready or not (more := os.read(ready[0].fileno(), 1 << 16)):
                log = (self.folder / "ibsim.log").read_text(errors="replace")
                raise LabError(f"ibsim ended, or does not answer:\n{log[-3000:]}")
            printed += more
        return printed.removesuffix(PROMPT).decode(errors="replace")

    def console(self, command: str) -> str:
        """What ibsim prints for one of its commands, once it has carried it out."""
        assert self._ibsim.stdin
        self._ibsim.stdin.write(f"{command}\n".encode())
        printed = self._read_to_prompt()
        if re.match(r"# (?!Net status)|command '", printed):
            raise LabError(f"ibsim refused {command}: {printed}")
        return printed

    def pull(self, end: End | str) -> None:
        """Pulls one cable, or all of a device."""
        self.unlink(end)
        if self._registers and not isinstance(end, str):
            self._registers.unplug(end)

    def unlink(self, end: End | str) -> None:
        """The same, but the plugs stay in."""
        self.console(f"Unlink {_target(end)}")

    def link(self, one: End, other: End) -> None:
        """The new link stays in Init until a subnet manager sweeps."""
        self.console(f"Link {_target(one)} {_target(other)}")
        if self._registers:
            self._registers.relink(one, other)

    def set_counter(self, end: End, counter: str, value: int) -> None:
        """`counter` is named as perfquery prints it: SymbolErrorCounter, LinkDownedCounter."""
        self.console(f"PerformanceSet {_target(end)} PortCounters.{counter}={value}")

    def drop(self, end: End | str, percent: int, attribute: int | None = None) -> None:
        """Loses that share of the packets that enter a port, or any port of a device; each counts as a receive error.

        With `attribute`, only queries for it are lost, and only those that end there.
        """
        self.console(f"Error {_target(end)} {percent} {attribute or 0}")

    def set_guid(self, device: str, guid: int) -> None:
        self.console(f"Guid {_target(device)} {guid:#x}")

    def set_lid(self, end: End, lid: int) -> None:
        self.console(f"Baselid {_target(end)} {lid}")

    def detach(self, pid: int) -> None:
        """Frees the place of a client that was killed, and takes the mark of a subnet manager off its port."""
        for client in re.findall(rf"Client (\d+): pid {pid} ", self.console("Attached")):
            self.console(f"X {client}")

    def client_environment(self, host: str | None = None) -> dict[str, str]:
        """Attaches a program at `host`, or at the first device. It needs a working directory that it can write."""
        attachment = {"LD_PRELOAD": str(PRELOAD), "IBSIM_SOCKNAME": (self._front or self).socket_name}
        return attachment | ({"SIM_HOST": host} if host else {})

    def _client(self, host: str | None, env: Mapping[str, str] | None) -> dict[str, Any]:
        return {"cwd": self.folder, "env": {**environment(), **self.client_environment(host), **(env or {})}}

    def run(
        self,
        *command: Word,
        host: str | None = None,
        env: Mapping[str, str] | None = None,
        input: str = "",
        check: bool = True,
        timeout: float = 600,
    ) -> subprocess.CompletedProcess[str]:
        """Runs a client to its end."""
        words = [str(word) for word in command]
        done = subprocess.run(
            words, input=input, capture_output=True, errors="replace", timeout=timeout, **self._client(host, env)
        )
        if check and done.returncode != 0:
            raise LabError(f"{words} exited with {done.returncode}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
        return done

    def spawn(
        self,
        *command: Word,
        host: str | None = None,
        env: Mapping[str, str] | None = None,
        output: IO[bytes] | int = subprocess.DEVNULL,
    ) -> subprocess.Popen[bytes]:
        """Starts a client, which ends with the fabric at the latest."""
        words = [*DIES_WITH_US, *map(str, command)]
        process = subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **self._client(host, env)
        )
        self._processes.append(process)
        return process

    def sweep(self, *flags: Word, host: str | None = None, **options: object) -> None:
        """OpenSM brings the fabric up and exits: LIDs and routes stay, and there is no manager."""
        command, env, _ = self._opensm(host, options)
        self.run(*command, "--once", *flags, host=host, env=env)

    def start_manager(
        self, *flags: Word, host: str | None = None, until: str | None = "SUBNET UP", **options: object
    ) -> Manager:
        """`options` are those of opensm.conf, such as sm_priority=5."""
        command, env, log = self._opensm(host, options)
        manager = Manager(self, self.spawn(*command, *flags, host=host, env=env), log)
        if until:
            manager.wait_for(until)
        return manager

    def _opensm(self, host: str | None, options: Mapping[str, object]) -> tuple[list[Word], dict[str, str], Path]:
        """Keeps OpenSM away from this machine's /etc and /var."""
        home = self.folder / f"opensm-{host or 'first'}"
        home.mkdir(exist_ok=True)
        log = home / "opensm.log"
        log.unlink(missing_ok=True)
        settings = {
            "log_file": log,
            "force_log_flush": "TRUE",
            "dump_files_dir": home,
            "partition_config_file": home / "partitions.conf",
            "qos_policy_file": home / "qos-policy.conf",
            "prefix_routes_file": home / "prefix-routes.conf",
            **options,
        }
        (home / "opensm.conf").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
        env = {"OSM_CACHE_DIR": str(home), "IBSIM_SOCKNAME": self.socket_name}  # It needs no registers.
        return ["opensm", "--config", home / "opensm.conf"], env, log


def _target(end: End | str) -> str:
    return f'"{end}"' if isinstance(end, str) else f'"{end[0]}"[{end[1]}]'
