#!/usr/bin/env bash
# make_sysroot.sh FOLDER PACKAGE...: unpacks the arm64 builds of the packages, and of what they depend on.
# apt works on state of its own here, so the machine's packages and architectures stay as they are.
set -euo pipefail

sysroot=$(realpath --canonicalize-missing "$1")
shift
[[ $(cat "$sysroot/packages" 2>/dev/null) != "$*" ]] || exit 0

state=$(mktemp --directory)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state"/{lists,archives}/partial
touch "$state/status"
apt=(apt-get -qq --yes -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "APT::Sandbox::User=$(id -un)"
    -o "Dir::State::Lists=$state/lists" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
    -o "Dir::Cache::Archives=$state/archives" -o Debug::NoLocking=true)
"${apt[@]}" update || echo "some package lists could not be updated" >&2
"${apt[@]}" install --download-only --no-install-recommends "$@"

rm -rf "$sysroot"
mkdir -p "$sysroot"
for package in "$state"/archives/*.deb; do
    dpkg --extract "$package" "$sysroot"
done
# A link to an absolute path would lead out of the sysroot.
find "$sysroot" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
    ln --symbolic --force --no-dereference --relative "$sysroot$(readlink "$link")" "$link"
done
echo "$*" >"$sysroot/packages"
