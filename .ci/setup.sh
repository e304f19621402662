# shellcheck shell=bash
# Sourced from the project's root.

declare -A packages_for=(
    [build]='meson ninja-build pkg-config gcc g++ libcapstone-dev libdw-dev libiberty-dev libjansson-dev
        libxxhash-dev'
    [test]='cmake check clang libclang-rt-dev lld llvm gfortran python3-pytest make openmpi-bin
        libopenmpi-dev mpich libmpich-dev chromium libjemalloc2 libtcmalloc-minimal4 libucx-dev bubblewrap git
        libgtest-dev catch2 gdb python3-jsonschema'
    [aarch64]='gcc-aarch64-linux-gnu g++-aarch64-linux-gnu qemu-user python3-pytest python3-jsonschema'
    [package]='dpkg-dev'
    [lint]='clang-format clang-tidy shellcheck mypy libc6-dev-arm64-cross'
)

# install_packages PURPOSE...: installs those of the packages above that are missing.
install_packages() {
    local purpose package missing=() as_root=()
    if ! command -v apt-get >/dev/null; then
        for purpose; do
            echo "No apt-get here; assuming the equivalents of: ${packages_for[$purpose]}" >&2
        done
        return
    fi
    for purpose; do
        for package in ${packages_for[$purpose]}; do
            [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
                missing+=("$package")
        done
    done
    # Node's own packages bring an npm, and conflict with Debian's.
    [[ " $* " != *" test "* ]] || command -v npm >/dev/null || missing+=(npm)
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}"
}

find_nvcc() {
    command -v nvcc >/dev/null || PATH=$PATH:/usr/local/cuda/bin
    command -v nvcc >/dev/null && return
    echo "nvcc is not on PATH or in /usr/local/cuda/bin. Install the CUDA toolkit first." >&2
    return 1
}

# build_in FOLDER OPTION...: configures and builds, with FOLDER/install as the prefix.
build_in() {
    local folder=$1
    shift
    if [[ -f $folder/build.ninja ]]; then
        meson configure "$folder" --prefix "$PWD/$folder/install" "$@"
    else
        meson setup "$folder" --prefix "$PWD/$folder/install" "$@"
    fi && meson compile -C "$folder"
}
