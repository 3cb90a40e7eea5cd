#!/usr/bin/env bash
# Type-checks and lints every source file that is not Rust.
source .ci/lib.sh
need_apt shellcheck lua-check
need_node
need_python

CONFIG=tests/outside
status=0

# check 'PATHSPEC...' COMMAND...: runs COMMAND on the matching files, if there are any.
check() {
    local patterns
    read -ra patterns <<<"$1"
    shift
    echo "-- $*"
    git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}" |
        xargs -0 --no-run-if-empty "$@" || status=1
}

check '*.sh .ci/run bench/run' shellcheck --external-sources

# The globals are the hooks of a wrk script.
check '*.lua' luacheck --quiet --no-color --std luajit --globals setup init request response 'done' unmarked --

check '*.py' ruff check --quiet --no-cache --config $CONFIG/ruff.toml
check '*.py' ruff format --quiet --no-cache --diff --config $CONFIG/ruff.toml
MYPYPATH=bench check '*.py' mypy --config-file $CONFIG/mypy.ini --cache-dir "$CACHE/mypy"

check '*.ts *.mts *.js *.mjs' eslint --max-warnings 0 --config $CONFIG/eslint.config.js
echo "-- tsc"
tsc --project $CONFIG/tsconfig.json || status=1
# Scripts that the server sends to browsers: no Node, no packages.
check 'src/*.js' tsc --ignoreConfig --noEmit --strict --allowJs --checkJs \
    --target es2023 --module es2022 --lib es2023,dom

exit $status
