# shellcheck shell=bash
# Sourced by the other scripts, from the root of the checkout.

# Create .venv if needed, and install the package with the given extras unless nothing has changed since.
install_package() {
    local target=$1 stamp wanted
    if [ ! -x .venv/bin/pip ]; then
        "${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
            { echo "ProsRegNet needs Python 3.11 or later. Name one in PYTHON." >&2; exit 1; }
        "${PYTHON:-python3}" -c 'import ensurepip' 2>/dev/null || install_system_packages python3-venv
        "${PYTHON:-python3}" -m venv .venv
    fi
    stamp=".venv/installed-$(printf %s "$target" | cksum | cut -d' ' -f1)"
    wanted=$({ pwd; cat pyproject.toml constraints.txt; } | cksum)
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
        echo "Installing ProsRegNet into .venv; the first time takes a few minutes." >&2
        .venv/bin/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable "$target"
        echo "$wanted" >"$stamp"
    fi
}

# Install those of the named Debian or Ubuntu packages that are missing.
install_system_packages() {
    local package missing=() as_root=()
    if ! command -v apt-get >/dev/null; then
        echo "No apt-get here. Make sure that this system has its equivalent of: $*" >&2
        return
    fi
    for package in "$@"; do
        dpkg-query --show --showformat='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    if [ ${#missing[@]} -gt 0 ]; then
        [ "$(id -u)" = 0 ] || as_root=(sudo)
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
    fi
}
