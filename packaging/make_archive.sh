#!/usr/bin/env bash
# make_archive.sh BUILD OUTPUT VERSION: packs a finished build with the libraries, plugins and fonts that it needs.
set -euo pipefail
shopt -s inherit_errexit # A library from no package has no licence to carry, and must stop the script.
packaging=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
build=$(realpath "$1") output=$(realpath "$2") version=$3

# The C and C++ runtimes stay the machine's own, since its GPU driver and its name services are built on them.
readonly runtime='/(ld-linux[^/]*|lib(c|m|dl|rt|pthread|resolv|stdc\+\+|gcc_s))\.so'
readonly plugins=(platforms/libqxcb.so platforms/libqoffscreen.so
    platforminputcontexts/libcomposeplatforminputcontextplugin.so)
readonly fonts=(/usr/share/fonts/truetype/dejavu/DejaVuSans{,-Bold,Mono}.ttf)

work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
name=bitlathe-$version-linux-$(uname --machine)
root=$work/$name
libraries=$root/lib/bitlathe
licences=$root/share/doc/bitlathe/licences
carried=()

carry() {
    install -D --mode=644 "$1" "$2"
    carried+=("$1")
}

# A path from the file's own folder keeps the tree movable, and leaves the environment of child programs alone.
point_to_libraries() {
    patchelf --set-rpath "\$ORIGIN/$(realpath --relative-to="$(dirname "$1")" "$libraries")" "$1"
}

# Debian may list a file under /lib or under /usr/lib.
package_of() {
    local file
    file=$(realpath "$1")
    { dpkg-query --search "$file" 2>/dev/null || dpkg-query --search "${file#/usr}"; } | sed -n '1s/[:,].*//p'
}

cmake -B "$build" -S "$packaging/.." --log-level=WARNING -DCMAKE_INSTALL_LIBDIR=lib \
    -DBITLATHE_ZSH_COMPLETIONS_DIR=share/zsh/site-functions >/dev/null
cmake --install "$build" --prefix "$root" --strip >/dev/null

linked=("$root/bin/bitlathe" "$root/bin/bitlathe-studio")
qt_plugins=$(qtpaths6 --query QT_INSTALL_PLUGINS)
for plugin in "${plugins[@]}"; do
    carry "$qt_plugins/$plugin" "$libraries/plugins/$plugin"
    linked+=("$libraries/plugins/$plugin")
done
printf '[Paths]\nPrefix = ..\nPlugins = lib/bitlathe/plugins\n' >"$root/bin/qt.conf"

needed=$(ldd "${linked[@]}" | sed -n 's/.* => \(.*\) (0x.*/\1/p' | grep -Ev "$runtime" | sort --unique)
while read -r library; do
    carry "$library" "$libraries/${library##*/}"
    linked+=("$libraries/${library##*/}")
done <<<"$needed"
for file in "${linked[@]}"; do
    point_to_libraries "$file"
done

for font in "${fonts[@]}"; do
    carry "$font" "$root/share/bitlathe/fonts/${font##*/}"
done

packages=$(for file in "${carried[@]}"; do package_of "$file"; done | sort --unique)
mkdir -p "$licences"
"$packaging/notices.sh" >"$licences/bitlathe"
# The packages' copyright files refer to these texts.
cp --recursive --dereference /usr/share/common-licenses "$licences"
echo "The libraries and fonts are those of these packages. 'apt-get source SOURCE=VERSION' gets their sources." \
    >"$licences/README"
while read -r package; do
    cp "/usr/share/doc/$package/copyright" "$licences/$package"
    dpkg-query --show --showformat='${Package}: ${source:Package}=${source:Version}\n' "$package" >>"$licences/README"
done <<<"$packages"

tar --create --directory="$work" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" \
    "$name" | xz --threads=0 -3 >"$output/$name.tar.xz"
