# shellcheck shell=bash
# Builds and checks binaries that run on old hosts. Source common.sh first.

oldest_glibc=2.17
declare -A toolchain_packages=(
    [x86_64]="gxx_impl_linux-64=13 sysroot_linux-64=$oldest_glibc"
    [aarch64]="gxx_impl_linux-aarch64=14 sysroot_linux-aarch64=$oldest_glibc"
)
# The glibc that the binaries will need. Only conda-forge has compilers for the oldest; Debian's are for its own.
glibc=$oldest_glibc
command -v micromamba >/dev/null || glibc=$(getconf GNU_LIBC_VERSION | cut --delimiter ' ' --fields 2)

fail() {
    echo "$*" >&2
    exit 1
}

# Puts the compiler for a CPU, with the oldest glibc, into build/toolchains/CPU.
install_toolchain() {
    local cpu=$1 folder=$PWD/build/toolchains/$1 packages
    [[ $(cat "$folder/installed.txt" 2>/dev/null) == "${toolchain_packages[$cpu]}" ]] && return
    say "Installing into build/toolchains/$cpu: ${toolchain_packages[$cpu]}"
    rm -rf "$folder" "build/package/$cpu-$oldest_glibc"
    read -ra packages <<<"${toolchain_packages[$cpu]}"
    conda_create "$folder" "${packages[@]}"
    # The compiler's own settings would put its folder into each binary's library path.
    "$folder/bin/$cpu-conda-linux-gnu-g++" -dumpspecs | sed -E 's/-rpath +[^ }]+//g' >"$folder/no-rpath.specs"
    echo "${toolchain_packages[$cpu]}" >"$folder/installed.txt"
}

# Installs the compiler for a CPU, and sets up build/package/CPU-GLIBC, whose binaries go into its folder bin.
configure_portable() {
    local cpu=$1 toolchain=$PWD/build/toolchains/$1 folder=$PWD/build/package/$1-$glibc compiler
    if [[ $glibc == "$oldest_glibc" ]]; then
        install_toolchain "$cpu"
        compiler=(-DCMAKE_CXX_COMPILER="$toolchain/bin/$cpu-conda-linux-gnu-g++"
            -DCMAKE_EXE_LINKER_FLAGS="\"-specs=$toolchain/no-rpath.specs\"")
    else
        command -v "$cpu-linux-gnu-g++" >/dev/null || install_packages <(echo "g++-${cpu/_/-}-linux-gnu")
        compiler=(-DCMAKE_CXX_COMPILER="$cpu-linux-gnu-g++")
    fi
    # -Os: each host is sent these binaries, and reads one through for its checksum in every task.
    cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DIBKIT_ONE_OFF=ON "${compiler[@]}" \
        -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$cpu" \
        -DCMAKE_RUNTIME_OUTPUT_DIRECTORY="$folder/bin" >/dev/null
}

# Fails unless the binary starts on a host of that CPU which has nothing but that glibc.
check_portable() {
    local cpu=$1 binary=$2 elf name
    local -A machines=([x86_64]=X86-64 [aarch64]=AArch64)
    elf=$(readelf --wide --file-header --dynamic --version-info "$binary")
    grep --quiet "Machine: .*${machines[$cpu]}" <<<"$elf" || fail "$binary is not built for $cpu."
    [[ $elf != *"PATH)"* ]] || fail "$binary has a library path of its own."
    while read -r name; do
        [[ $name =~ ^(lib(c|m|dl|pthread|rt)|ld-linux-.*)\.so\. ]] || fail "$binary links $name, which is not glibc."
    done < <(sed --quiet 's/.*(NEEDED).*\[\(.*\)\]/\1/p' <<<"$elf")
    name=$({ echo "GLIBC_$glibc" && sed --quiet 's/.* Name: \([^ ]*\) .*/\1/p' <<<"$elf"; } | sort -V | tail -1)
    [[ $name == "GLIBC_$glibc" ]] || fail "$binary needs $name, which glibc $glibc lacks."
}
