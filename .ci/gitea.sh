# shellcheck shell=bash
# Sets up an empty Gitea for $GITEA_URL: `source .ci/gitea.sh` after .ci/lib.sh.
need_conda gitea

home=$SCRATCH/gitea
port=$(free_port)
export GITEA_URL=http://127.0.0.1:$port
mkdir -p "$home"
# A copy, because the cache may be in a folder that another user cannot enter.
cp "$(command -v gitea)" "$home/gitea"
cat >"$home/app.ini" <<INI
WORK_PATH = $home
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = $port
ROOT_URL = $GITEA_URL/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = $home/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
INI

gitea=(env -i -C "$home" HOME="$home" PATH=/usr/bin:/bin "$home/gitea" --config "$home/app.ini")
# Gitea refuses to run as root.
if ((EUID == 0)); then
    chmod o+x "$SCRATCH"
    chown -R nobody "$home"
    sed -i '1i RUN_USER = nobody' "$home/app.ini"
    gitea=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "${gitea[@]}")
fi

"${gitea[@]}" migrate >"$SCRATCH/gitea-setup.log"

# gitea_user NAME [OPTION...]: creates a user, and prints an Authorization header's value for them.
gitea_user() {
    local token
    "${gitea[@]}" admin user create --username "$1" --email "$1@example.com" --random-password \
        --must-change-password=false "${@:2}" >/dev/null || return
    token=$("${gitea[@]}" admin user generate-access-token --username "$1" --scopes all --raw) || return
    echo "token $token"
}

start_gitea() {
    spawn "$SCRATCH/gitea.log" "${gitea[@]}" web
    wait_until 60 curl --silent --fail --output /dev/null "$GITEA_URL/api/v1/version"
}
