# shellcheck shell=bash
# What the scripts share. Sourcing this moves to the top of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
export PYTHONDONTWRITEBYTECODE=1
export LC_ALL=C.UTF-8 # Ansible refuses any other encoding

say() {
    printf '\n== %s\n' "$*"
}

# Runs the calling script again as root.
become_root() {
    [[ $EUID -eq 0 ]] && return
    echo "This needs root, to install packages and to run containers." >&2
    exec sudo -- "$PWD/scripts/$(basename "$0")" "$@"
}

# Debian's opensm starts a subnet manager on every real port, at installation and at each boot, unless this file says no.
# The arguments are the command that gives root.
keep_opensm_off() {
    local settings=/etc/default/opensm
    [[ -e $settings ]] || echo PORTS=NONE | "$@" tee "$settings" >/dev/null
    grep --quiet --line-regexp --extended-regexp 'PORTS="?NONE"?' "$settings" && return
    echo "Installing opensm would start a subnet manager on this machine's fabric. Set PORTS=NONE in $settings." >&2
    exit 1
}

# Installs those of the Debian packages in the given list files that are missing.
install_packages() {
    local package missing=() sudo=()
    while read -r package; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done < <(grep --no-filename '^[a-z]' "$@" | sort -u)
    [[ ${#missing[@]} -eq 0 ]] && return
    say "Installing Debian packages: ${missing[*]}"
    [[ $EUID -eq 0 ]] || sudo=(sudo)
    [[ " ${missing[*]} " != *" opensm "* ]] || keep_opensm_off "${sudo[@]}"
    # One unreachable source of the user's must not stop us; a package that is really missing fails below.
    "${sudo[@]}" apt-get update -qq || true
    # --no-upgrade: what is installed already stays as it is.
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends --no-upgrade \
        --option Dpkg::Options::=--force-confold "${missing[@]}" >/dev/null
}

# Has Ansible use this checkout as the collection, and keep its own files under build/.
use_checkout_as_collection() {
    export ANSIBLE_COLLECTIONS_PATH=$PWD/playbooks/collections
    export ANSIBLE_HOME=$PWD/build/ansible
    export ANSIBLE_LOCAL_TEMP=$ANSIBLE_HOME/tmp
}

# Configures a CMake build folder once.
configure() {
    [[ -f $1/build.ninja ]] || cmake -S . -B "$1" -G Ninja --log-level=WARNING "${@:2}"
}

run_pytest() {
    /usr/bin/python3 -m pytest --quiet -rs --numprocesses "$(nproc)" --dist loadfile "$@"
}

conda_create() {
    mkdir -p build/mamba # Under $HOME, micromamba would make these two folders setgid and writable for the group.
    MAMBA_ROOT_PREFIX=$PWD/build/mamba micromamba create --yes --quiet --override-channels --channel conda-forge \
        --prefix "$@"
}

# What Debian 12 lacks, or has only in an old version: from conda-forge where micromamba is installed, else with pip.
tools=$PWD/build/tools/bin
install_tools() {
    cmp --silent scripts/test-tools.txt build/tools/installed.txt && return
    say "Installing into build/tools: $(xargs <scripts/test-tools.txt)"
    rm -rf build/tools
    if command -v micromamba >/dev/null; then
        conda_create "$PWD/build/tools" --file scripts/test-tools.txt
    else
        /usr/bin/python3 -m venv build/tools
        "$tools/pip" install --quiet --no-cache-dir --requirement scripts/test-tools.txt
    fi
    cp scripts/test-tools.txt build/tools/installed.txt
}

# awx.awx alone, out of Debian's package ansible. Installed, its hundred other collections would be on every test's path.
install_awx_collection() {
    [[ -d build/awx ]] && return
    say "Installing into build/awx: awx.awx"
    rm -rf build/awx.partial
    mkdir -p build/awx.partial
    (
        cd build/awx.partial || exit
        apt-get download -qq ansible 2>/dev/null || { apt-get update -qq && apt-get download -qq ansible; }
        dpkg-deb --fsys-tarfile ansible_*.deb |
            tar --extract --strip-components=5 ./usr/lib/python3/dist-packages/ansible_collections/awx &&
            rm ansible_*.deb
    ) && mv build/awx.partial build/awx
}
