"""What the tests of drivers and bundles ask of a lab host."""

from lab.repositories import distribution

KERNEL = {"debian": distribution.DEBIAN_KERNEL.release, "rhel": distribution.RHEL_KERNEL.release}
NEWER_KERNEL = {"debian": distribution.NEWER_DEBIAN_KERNEL.release, "rhel": distribution.NEWER_RHEL_KERNEL.release}
MODULES = {"mlx5_ib", "ib_ipoib", "ib_umad", "ib_uverbs"}


def packages(host):
    """Installed packages, as "name version"."""
    if host.exists("/etc/redhat-release"):
        query = ["rpm", "--query", "--all", "--queryformat", "%{NAME} %{VERSION}-%{RELEASE}\n"]
    else:
        query = ["dpkg-query", "--show", "--showformat", "${Package} ${Version}\n"]
    return {line for line in host.run(query).stdout.splitlines() if not line.startswith("gpg-pubkey")}


def by_hand(host, *wanted):
    """Installs packages as an operator would."""
    if host.exists("/etc/redhat-release"):
        host.run(["dnf", "install", "--assumeyes", "--setopt=install_weak_deps=False", *wanted])
    else:
        host.run(["apt-get", "update"])
        host.run(["apt-get", "install", "--yes", "--no-install-recommends", *wanted])


def snapshot(host, *folders):
    # rpm touches its database's side files on every read. scripts/coverage has gcov's counters in the checkout.
    names = ["-name", "rpmdb.sqlite-*", "-o", "-name", "journal", "-o", "-name", "*.gcda"]
    skipped = ["(", "-path", "/var/cache/ibkit", "-o", *names, ")"]
    listing = host.run(["find", *folders, *skipped, "-prune", "-o", "!", "-type", "d", "-printf", "%p %s %C@\n"])
    return set(listing.stdout.splitlines())


def loaded(host):
    return host.hardware()["modules"]


def runs_nvidias_driver(host):
    files = loaded(host)
    return files.keys() >= MODULES and not any("/kernel/" in file for file in files.values())
