#!/usr/bin/env bash
# make_debs.sh BUILD OUTPUT VERSION: packs a finished build as Debian packages.
set -euo pipefail
packaging=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
build=$(realpath "$1") output=$(realpath "$2") version=$3

if [[ -n ${DEBEMAIL:-} && -n ${DEBFULLNAME:-} ]]; then
    maintainer="$DEBFULLNAME <$DEBEMAIL>"
elif ! maintainer=$(git -C "$packaging" log -1 --format='%an <%ae>'); then
    echo "name the packages' maintainer in DEBFULLNAME and DEBEMAIL" >&2
    exit 1
fi

work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
mkdir "$work/bitlathe"
cd "$work/bitlathe"
cp -r "$packaging/debian" .
control=$(<debian/control)
echo "${control/@MAINTAINER@/"$maintainer"}" >debian/control
"$packaging/notices.sh" >debian/copyright
cat >debian/changelog <<END
bitlathe ($version) unstable; urgency=medium

  * Bitlathe $version, packed by ./dev package.

 -- $maintainer  $(date --rfc-email --date="@$SOURCE_DATE_EPOCH")
END

cmake -B "$build" -S "$packaging/.." --log-level=WARNING -DCMAKE_INSTALL_LIBDIR="lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH)" \
    -DBITLATHE_ZSH_COMPLETIONS_DIR=share/zsh/vendor-completions >/dev/null
BITLATHE_BUILD=$build dpkg-buildpackage --build=binary --no-sign --no-pre-clean >"$work/log" 2>&1 || {
    cat "$work/log" >&2
    exit 1
}
mv "$work"/*.deb "$output"
