# shellcheck shell=bash
# What the conformance checks and the benchmarks share. Source it from this directory.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/waxwing-conformance
# shellcheck disable=SC2034
peer_target=$cache/whatsapp-rust

install_baileys() {
    [ baileys/node_modules/.package-lock.json -nt baileys/package-lock.json ] ||
        (cd baileys && npm ci --ignore-scripts --omit=peer --loglevel=error >&2)
}

# Runs cargo, and prints the paths of the executables that it made.
built() {
    cargo "$@" --message-format json-render-diagnostics | sed -n 's/.*"executable":"\([^"]*\)".*/\1/p'
}

# Sets up the namespace from inside. Names resolve from `gateway/hosts` alone, and never by DNS.
# shellcheck disable=SC2016
namespace=(unshare --map-root-user --net --mount sh -c '
    ip link set lo up &&
    mount --bind "$0/hosts" /etc/hosts &&
    mount --bind "$0/nsswitch.conf" /etc/nsswitch.conf &&
    WAXWING_ISOLATED=1 exec "$@"' "$PWD/gateway")

can_isolate() {
    "${namespace[@]}" true 2>/dev/null
}

# The peers are pointed at loopback in any case. Where it can, this also leaves them nothing else.
isolated() {
    if can_isolate; then
        "${namespace[@]}" "$@"
    else
        echo "No network namespace is available; relying on the peers' settings alone." >&2
        "$@"
    fi
}
