# The outside programs that the tests need. .ci/run sources this, with $scratch naming a folder for them.

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Takes a command, and the Debian packages to install if it is not on PATH.
provide() {
    command -v "$1" >/dev/null && return
    shift
    as_root apt-get -qq update
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$@"
}

# Takes a version, and prints the path of such a Python: the one on PATH, or else conda-forge's.
find_python() {
    "python$1" -c 'import sys; print(sys.executable)' 2>/dev/null && return
    micromamba create --quiet --yes --prefix "$scratch/python$1" --channel conda-forge "python=$1" >&2
    echo "$scratch/python$1/bin/python"
}

# Debian's Alertmanager and SEC are unpacked, since installing them would start services, one on every address.
# The tests start Alertmanager from PATH, on loopback with clustering off, and stop it again.
mkdir -p "$scratch/apt/lists/partial"
(
    cd "$scratch/apt"
    set -- -qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)"
    apt-get "$@" update
    apt-get "$@" download prometheus-alertmanager sec
    for package in *.deb; do dpkg-deb --extract "$package" .; done
    # Debian's Alertmanager reads its templates from this folder and no other.
    templates=usr/share/prometheus/alertmanager
    [ -f "/$templates/default.tmpl" ] || as_root install -D -m 644 -t "/$templates" "$templates"/*.tmpl
)
export PATH="$scratch/apt/usr/bin:$PATH"

provide chromium chromium fonts-dejavu-core
provide java default-jre-headless
provide systemd-analyze systemd
