# shellcheck shell=bash
# What ./dev and scripts/system-tools share.

# shellcheck disable=SC2034 # The scripts that source this one use it.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/standin

say() { echo "dev: $*" >&2; }
fail() { say "$*"; exit 1; }

# Takes the package's Debian name, then its Fedora name.
install_package() {
  local sudo=()
  if [ "$(id -u)" != 0 ]; then
    command -v sudo >/dev/null || fail "$1 is missing. Ask an administrator to install it, then try again."
    sudo=(sudo)
  fi
  say "installing $1 from the system's packages"
  if command -v apt-get >/dev/null; then
    "${sudo[@]}" apt-get update -qq >&2
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$1" >&2
  elif command -v dnf >/dev/null; then
    "${sudo[@]}" dnf install -y "$2" >&2
  else
    fail "found neither apt-get nor dnf. Install $1, then try again."
  fi
}
