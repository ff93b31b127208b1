#!/usr/bin/env bash
# validate.sh FOLDER: checks the Debian packages in it, and the studio's desktop files as they were packed.
set -euo pipefail

lintian --fail-on error,warning --tag-display-limit 0 --allow-root "$1"/*.deb

unpacked=$(mktemp --directory)
trap 'rm -rf "$unpacked"' EXIT
dpkg --extract "$1"/bitlathe-studio_*.deb "$unpacked"
share=$unpacked/usr/share
desktop-file-validate "$share"/applications/*.desktop
appstreamcli validate-tree --no-net "$unpacked"
XDG_DATA_DIRS=$share update-mime-database "$share/mime"
grep --quiet '^50:application/x-gguf:\*\.gguf$' "$share/mime/globs2"
