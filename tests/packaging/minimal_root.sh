# shellcheck shell=bash
# Minimal Debian roots, for scripts that source this file. They need to run as root.

readonly roots=$PWD/build/roots

# make_root NAME: a fresh root of this machine's release, with only what Debian calls essential, and apt.
make_root() {
    local root=$roots/$1 base=$roots/base.tar
    rm -rf --one-file-system "$root"
    mkdir -p "$root"
    if [[ -f $base ]]; then
        tar --extract --file "$base" --directory "$root"
        return
    fi
    debootstrap --variant=minbase "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$root" \
        ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >"$roots/debootstrap.log"
    tar --create --file "$base.partial" --directory "$root" .
    mv "$base.partial" "$base"
}

# in_root NAME [VARIABLE=VALUE...] COMMAND...: runs it with an empty environment. The mounts end with the command.
in_root() {
    # shellcheck disable=SC2016 # The inner shell expands these.
    unshare --mount --fork bash -ec '
        root=$1 && shift
        mount -t proc proc "$root/proc"
        mount --rbind /dev "$root/dev"
        exec chroot "$root" env --ignore-environment HOME=/root PATH=/usr/sbin:/usr/bin \
            DEBIAN_FRONTEND=noninteractive "$@"' - "$roots/$1" "${@:2}"
}

install_in_root() {
    in_root "$1" apt-get -qq update
    in_root "$1" apt-get -qq --yes --no-install-recommends install "${@:2}" >"$roots/$1.apt.log"
}

step() { echo "== $*"; }
