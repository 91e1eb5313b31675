# shellcheck shell=bash
# Sourced by the other scripts: finds or installs programs, and runs throwaway servers on loopback.

# Debian keeps PostgreSQL's server programs, and nginx, off a user's PATH.
extend_path() {
  local folder
  for folder in /usr/lib/postgresql/*/bin; do
    [ -d "$folder" ] && PATH="$folder:$PATH"
  done
  export PATH="$PATH:/usr/sbin"
}
extend_path

# need PROGRAM:DEBIAN_PACKAGE...: installs the packages of the programs that are missing.
need() {
  local pair missing=() root=()
  for pair in "$@"; do
    command -v "${pair%%:*}" >/dev/null || missing+=("${pair##*:}")
  done
  [ ${#missing[@]} -eq 0 ] && return
  if ! command -v apt-get >/dev/null; then
    echo "Please install these, as your system names them: ${missing[*]}" >&2
    exit 1
  fi
  echo "Installing with apt-get: ${missing[*]}" >&2
  [ "$(id -u)" -eq 0 ] || root=(sudo)
  "${root[@]}" apt-get update -qq
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
  extend_path
}

# YOURLS's clients from PyPI, and the linters of the script that drives them.
install_python_packages() {
  need python3:python3
  python3 -c 'import ensurepip' 2>/dev/null || need ensurepip:python3-venv
  [ -x .tools/clients/bin/pip ] || python3 -m venv .tools/clients
  .tools/clients/bin/pip install -q --disable-pip-version-check -r tests/clients/requirements.txt
}

# The browser tests' driver, Shlink's client, and the checkers of the JavaScript.
install_node_packages() {
  need node:nodejs npm:npm
  npm ls >/dev/null 2>&1 || npm ci --no-audit --no-fund --loglevel=error
}

free_port() {
  local port
  while :; do
    port=$((20000 + RANDOM % 10000))
    (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null || break
  done
  echo "$port"
}

# PostgreSQL refuses to run as root.
as_database_user() {
  if [ "$(id -u)" -eq 0 ]; then (cd / && runuser -u nobody -- "$@"); else "$@"; fi
}

scratch=$(mktemp -d)
chmod 755 "$scratch"
started=()

clean_up() {
  [ ${#started[@]} -eq 0 ] || kill "${started[@]}" 2>/dev/null || true
  [ ${#started[@]} -eq 0 ] || wait "${started[@]}" 2>/dev/null || true
  [ ! -f "$scratch/postgres/postmaster.pid" ] || as_database_user pg_ctl -s -D "$scratch/postgres" -m immediate stop
  rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

# start_postgres [SETTING...]: sets postgres_url, which names no database.
start_postgres() {
  local port data="$scratch/postgres"
  port=$(free_port)
  mkdir "$data"
  [ "$(id -u)" -ne 0 ] || chown nobody "$data"
  as_database_user initdb -D "$data" -U linklet -A trust -E UTF8 --no-locale --no-sync >/dev/null
  printf '%s\n' "port = $port" "listen_addresses = '127.0.0.1'" "unix_socket_directories = ''" "$@" >>"$data/postgresql.conf"
  as_database_user pg_ctl -s -D "$data" -l "$data/log" -w start
  # shellcheck disable=SC2034 # for the script that sources this one
  postgres_url="postgres://linklet@127.0.0.1:$port"
}

# Sets redis_url.
start_redis() {
  local port
  port=$(free_port)
  redis-server --port "$port" --bind 127.0.0.1 --save '' --dir "$scratch" >"$scratch/redis.log" &
  started+=($!)
  # shellcheck disable=SC2034 # for the script that sources this one
  redis_url="redis://127.0.0.1:$port"
}
