#!/usr/bin/env bash
# copy-tree.sh DEST: a copy of the checkout that can be edited and rebuilt without disturbing it.
#
# It gets a target folder of its own that starts out as built as the checkout's. Dependencies are
# never written again, so links do for them; cargo writes over everything else in place.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../.." && pwd)
built=${CARGO_TARGET_DIR:-$root/target}/debug
copy=$(realpath -m "$1")

mkdir -p "$copy/target/debug/"{deps,incremental}
git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar --directory "$root" --format=posix --null --files-from - --create | tar --directory "$copy" --extract
cp -a "$built"/{.fingerprint,build} "$copy/target/debug"
find "$built/deps" -maxdepth 1 -name 'lib*' -not -name '*.d' -not -name 'libtoolrack-*' \
    -exec ln -st "$copy/target/debug/deps" {} +
find "$built/deps" -maxdepth 1 \( -name '*.d' -o -name 'libtoolrack-*' \) -exec cp -at "$copy/target/debug/deps" {} +
find "$built/incremental" -maxdepth 1 -name 'toolrack-*' -exec cp -at "$copy/target/debug/incremental" {} +
