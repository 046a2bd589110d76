"""An ordinary user of the controller, who installs the collection into an empty home folder."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from playing import OLDEST, Ansible, Run
from running import CHECKOUT

from lab.keys import keys
from lab.sandbox import Sandbox

NUMBER = 61234
COMPILERS = tuple(Path(shutil.which(name)).resolve() for name in ("cmake", "g++", "ninja"))
# In a mount namespace, so that the account and the hiding concern nobody else.
ENTER = f"""
    mount --bind "$HOME/.passwd" /etc/passwd
    while [ "$1" != -- ]; do
        if [ -d "$1" ]; then mount -t tmpfs hidden "$1"; else mount --bind /dev/null "$1"; fi
        shift
    done
    exec setpriv --reuid {NUMBER} --regid {NUMBER} --clear-groups "$@"
"""


def copy_checkout(clone):
    """The files that git tracks, as they are now."""
    listing = ["git", "-c", f"safe.directory={CHECKOUT}", "-C", CHECKOUT, "ls-files", "-z"]
    for name in subprocess.check_output(listing, text=True).split("\0")[:-1]:
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, clone / name, follow_symlinks=False)
    return clone


def write_program(collection, statement):
    source = f"#include <cstdio>\nint main() {{ while (std::getchar() != EOF) {{}} {statement}; }}\n"
    (collection / "module_utils" / "ansible" / "main.cpp").write_text(source)


def answer(text):
    return f'std::puts(R"({json.dumps({"answer": text})})")'


def cut_down(clone):
    """Leaves the real build files a program that takes a second to compile, and answers "first"."""
    for source in [*clone.glob("module_utils/**/*.cpp"), *clone.glob("modules/*.cpp")]:
        source.unlink()
    (clone / "module_utils" / "system" / "empty.cpp").touch()
    for module in ("ib_facts", "ib_report"):  # the build files name the second
        (clone / "modules" / f"{module}.cpp").touch()
    write_program(clone, answer("first"))
    return clone


class User(Ansible):
    """Has Debian's Ansible, and sees neither the checkout nor what `hidden` lists. The only network is a cluster's."""

    def __init__(self, home):
        super().__init__(OLDEST, home)
        self.collections = home / ".ansible" / "collections"
        self.collection = self.collections / "ansible_collections" / "ibkit" / "infiniband"
        self.hidden = []
        self._network = ["unshare", "--net"]
        account = f"installer:x:{NUMBER}:{NUMBER}::{home}:/bin/sh\n"
        (home / ".passwd").write_text(Path("/etc/passwd").read_text() + account)
        self.give(home)

    def give(self, path):
        subprocess.run(["chown", "-R", f"{NUMBER}:{NUMBER}", path], check=True)
        return path

    def run(self, program, *arguments, status=0):
        inherited = {name: value for name, value in os.environ.items() if name.startswith(("CCACHE_", "CMAKE_"))}
        own = {"HOME": str(self.folder), "PATH": "/usr/bin:/usr/sbin", "LC_ALL": "C.UTF-8", "ANSIBLE_NOCOLOR": "true"}
        enter = [*self._network, "unshare", "--mount", "sh", "-ec", ENTER, "sh", CHECKOUT, *self.hidden, "--"]
        done = subprocess.run(
            [*enter, program, *arguments],
            env={**inherited, **own},
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=7200,
            check=False,
        )
        assert done.returncode == status, done.stdout
        return Run(done.returncode, done.stdout)

    def install(self, source):
        self.run("ansible-galaxy", "collection", "install", source)

    def clone(self):
        return self.give(copy_checkout(self.folder / "clone"))

    def install_from_git(self, clone):
        self.run("git", "-C", self.give(clone), "init")
        self.run("git", "-C", clone, "add", "--all")
        self.run(
            "git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@lab.invalid", "commit", "-qm", "All"
        )
        self.install(f"git+file://{clone}")

    def install_tarball(self, tarball):
        self.install(self.give(shutil.copy(tarball, self.folder)))

    def join(self, cluster):
        """Moves to the cluster's network, with ssh set up for its hosts."""
        self._network = ["nsenter", f"--net=/proc/{Sandbox(cluster.folder).pid}/ns/net"]
        ssh = self.folder / ".ssh"
        ssh.mkdir(mode=0o700)
        shutil.copy(keys() / "client", ssh / "id_ed25519")
        shutil.copy(cluster.folder / "known_hosts", ssh)
        names = "".join(f"Host {name}\nHostName {host.address}\n" for name, host in cluster.hosts.items())
        (ssh / "config").write_text(
            f"{names}Host *\nUser root\nHostKeyAlias lab\nServerAliveInterval 2\nServerAliveCountMax 60\n"
        )
        self.give(ssh)

    def leave(self):
        """ssh's master processes would outlive the cluster."""
        for socket in self.folder.glob(".ansible/cp/*"):
            subprocess.run(
                ["ssh", "-F", "/dev/null", "-S", socket, "-O", "exit", "lab"], capture_output=True, check=False
            )
