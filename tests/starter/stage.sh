# Runs script.sh, which sets the scene and two variables: the lines `fail` and `fix`.
# scenarios.py gives it SCENE, VARIANT, PROJECT, PKG, FILE, BRANCH and PORT.
set -eu
export HOME=$SCENE/home TMPDIR=$SCENE LC_ALL=C.UTF-8 TERM=dumb GIT_CONFIG_NOSYSTEM=1
# A folder that cannot be entered would turn "not found" into "Permission denied".
PATH=$(IFS=:; for folder in $PATH; do if [ -x "$folder" ]; then printf %s: "$folder"; fi; done)
PATH=${PATH%:}
mkdir -p "$HOME/$PROJECT"
cd "$HOME/$PROJECT"

missing() { echo "needs $*"; exit 77; }
need() { for program; do command -v "$program" >/dev/null || missing "$program"; done; }
await() { until [ -e "$1" ]; do sleep 0.05; done; }
after_failure() { await "$SCENE/failed"; sleep 1; }
[ -e /etc/debian_version ] || missing "a system like Debian, whose messages these are"
odd_variant() { [ $((VARIANT % 2)) = 1 ]; }
# A machine that has these programs, those that this file runs, and no others.
only_on_path() {
    need "$@"
    mkdir "$SCENE/bin"
    ln -s $(command -v bash sh touch "$@") "$SCENE/bin"
    PATH=$SCENE/bin
}

use_git() {
    need git
    git config --global user.name Agent
    git config --global user.email agent@example.com
    git config --global init.defaultBranch main
}
commit() { echo "$2" >>"$1"; git add "$1"; git commit -qm "$2"; }
# This folder and ../other become clones of one remote.
two_clones() {
    use_git
    git init -q --bare "../$PROJECT.git"
    git clone -q "../$PROJECT.git" .
    commit README.md first
    git push -qu origin main
    git clone -q "../$PROJECT.git" ../other
}
diverge() {
    two_clones
    (cd ../other; commit theirs.txt theirs; git push -q)
    commit "$FILE.py" ours
}

use_pip() {
    python3 -c 'import pip, ensurepip' || missing python3-pip and python3-venv
    mkdir "$HOME/wheels"
    export PIP_CONFIG_FILE=/dev/null PIP_NO_INDEX=1 PIP_FIND_LINKS=$HOME/wheels
    export PIP_DISABLE_PIP_VERSION_CHECK=1
}
# wheel NAME VERSION [METADATA LINE]
wheel() (
    cd "$(mktemp -d)"
    info=$1-$2.dist-info
    mkdir "$info"
    echo 'def main(): print("ok")' >"$1.py"
    printf 'Metadata-Version: 2.1\nName: %s\nVersion: %s\n%s\n' "$1" "$2" "${3-}" >"$info/METADATA"
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >"$info/WHEEL"
    printf '[console_scripts]\n%s = %s:main\n' "$1" "$1" >"$info/entry_points.txt"
    touch "$info/RECORD"
    python3 -m zipfile -c "$HOME/wheels/$1-$2-py3-none-any.whl" ./*
)
# An active .venv that borrows the system's pip, which saves seconds over installing one.
active_venv() {
    use_pip
    mkdir "$SCENE/borrowed"
    ln -s "$(python3 -c 'import pip; print(pip.__path__[0])')" "$SCENE/borrowed"
    python3 -m venv --without-pip .venv
    echo "$SCENE/borrowed" >"$(echo .venv/lib/*/site-packages)/pip.pth"
    printf '#!/bin/sh\nexec %s -m pip "$@"\n' "$PWD/.venv/bin/python" >.venv/bin/pip
    chmod +x .venv/bin/pip
    . .venv/bin/activate
}

# `python` becomes one that has lost old APIs, and has these modules. .ci/run makes the link.
recent_python() {
    need recent-python
    PATH=$(dirname "$(realpath "$(command -v recent-python)")"):$PATH
    local module
    for module; do
        python -c "import importlib.util as u; assert u.find_spec('$module')" || missing "$module"
    done
}
one_test() {
    mkdir -p "${1-tests}"
    echo 'def test_total(): assert 1 + 1 == 2' >"${1-tests}/test_$FILE.py"
}

# apt and dpkg get a root of their own, $ROOT, and a repository that holds $PKG.
use_apt() {
    need apt-get dpkg-deb
    ROOT=$SCENE/root
    mkdir -p "$ROOT"/{etc/apt/{apt.conf.d,preferences.d,sources.list.d},repo,deb/DEBIAN} \
        "$ROOT"/var/{lib/{dpkg,apt/lists/partial},cache/apt/archives/partial,log/apt}
    touch "$ROOT/var/lib/dpkg/status"
    printf '%s\n' "Package: $PKG" 'Version: 1.0' 'Architecture: all' 'Description: sample' \
        'Maintainer: Agent <agent@example.com>' >"$ROOT/deb/DEBIAN/control"
    chmod 755 "$ROOT/deb/DEBIAN"
    local deb=$ROOT/repo/sample.deb
    dpkg-deb -b "$ROOT/deb" "$deb"
    printf '%s\nFilename: ./sample.deb\nSize: %s\nSHA256: %s\n' "$(cat "$ROOT/deb/DEBIAN/control")" \
        "$(wc -c <"$deb")" "$(sha256sum "$deb" | cut -d' ' -f1)" >"$ROOT/repo/Packages"
    echo "deb [trusted=yes] copy:$ROOT/repo ./" >"$ROOT/etc/apt/sources.list"
    export APT_CONFIG=$SCENE/apt.conf
    cat >"$APT_CONFIG" <<CONFIG
Dir "$ROOT";
Dir::State::status "$ROOT/var/lib/dpkg/status";
DPkg::Options { "--root=$ROOT"; "--force-not-root"; "--log=$ROOT/var/log/dpkg.log"; };
CONFIG
}

use_npm() {
    need node npm
    export npm_config_offline=true npm_config_audit=false npm_config_fund=false
    export npm_config_update_notifier=false npm_config_globalconfig=$SCENE/npmrc
    echo "{\"name\": \"$PROJECT\", \"version\": \"1.0.0\"}" >package.json
}
# tarball NAME VERSION [MORE JSON] makes ../NAME-VERSION.tgz.
tarball() (
    cd "$(mktemp -d)"
    mkdir package
    echo "{\"name\": \"$1\", \"version\": \"$2\"${3-}}" >package/package.json
    tar -czf "$HOME/$1-$2.tgz" package
)

# A small standard library, which tsc reads in a fraction of the time.
tsconfig() {
    need node tsc
    echo "{\"compilerOptions\": {\"lib\": [\"es5\"], \"module\": \"commonjs\", \"strict\": true,
        \"skipLibCheck\": true, \"types\": []}}" >tsconfig.json
}

# crate FOLDER NAME [MORE TOML]
crate() {
    need cargo rustc cc
    export CARGO_NET_OFFLINE=true
    mkdir -p "$1/src"
    printf '[package]\nname = "%s"\nversion = "0.1.0"\nedition = "2021"\n%b\n' "$2" "${3-}" >"$1/Cargo.toml"
    touch "$1/src/lib.rs"
}

use_go() {
    need go
    export GOPROXY=off GOSUMDB=off GOTOOLCHAIN=local
    printf 'module example.com/%s\n\ngo 1.19\n' "$PROJECT" >go.mod
}
# This module imports example.com/$PKG, which a module proxy in a folder has.
go_dependency() {
    use_go
    need python3
    local module=example.com/$PKG
    local served=$HOME/proxy/$module/@v source=$SCENE/$module@v1.0.0
    mkdir -p "$served" "$source"
    echo "module $module" | tee "$source/go.mod" >"$served/v1.0.0.mod"
    printf 'package %s\n\nconst Size = 1\n' "$PKG" >"$source/size.go"
    echo v1.0.0 >"$served/list"
    echo '{"Version": "v1.0.0"}' >"$served/v1.0.0.info"
    (cd "$SCENE"; python3 -c 'import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as archive:
    for name in sys.argv[2:]: archive.write(name)' "$served/v1.0.0.zip" "$module@v1.0.0"/*)
    export GOPROXY=file://$HOME/proxy GOFLAGS=-modcacherw
    printf 'package %s\n\nimport "%s"\n\nconst Size = %s.Size\n' "$PROJECT" "$module" "$PKG" >"$FILE.go"
}

# main_class [STATEMENTS] writes Main.java.
main_class() {
    need java javac
    echo "public class Main { public static void main(String[] args) throws Exception { ${1-} } }" >Main.java
}

# A C library's source, $PKG.c, and a program that calls it, $FILE.c.
c_library() {
    need gcc
    echo "int ${PKG}_size(void) { return 0; }" >"$PKG.c"
    echo "int ${PKG}_size(void); int main(void) { return ${PKG}_size(); }" >"$FILE.c"
}

# The client and its Compose plugin. There is no daemon: the socket does not exist.
use_compose() {
    need docker docker-compose
    export DOCKER_HOST=unix://$SCENE/docker.sock
    mkdir -p ~/.docker/cli-plugins
    ln -s "$(command -v docker-compose)" ~/.docker/cli-plugins
    printf 'services:\n  %s:\n    image: %s\n' "$FILE" "$PKG" >compose.yaml
}

# HTTPS on $PORT, with a certificate for `localhost` from the authority in ca.pem.
serve_tls() {
    need openssl curl python3
    local new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
    $new -subj /CN=Authority -addext keyUsage=keyCertSign -keyout ../ca.key -out ca.pem
    $new -subj /CN=localhost -addext subjectAltName=DNS:localhost -CA ca.pem -CAkey ../ca.key \
        -addext basicConstraints=CA:FALSE -keyout ../server.key -out ../server.pem
    python3 - <<SERVER &
import http.server as http, ssl
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("../server.pem", "../server.key")
server = http.HTTPServer(("127.0.0.1", $PORT), http.SimpleHTTPRequestHandler)
server.socket = context.wrap_socket(server.socket, server_side=True)
open("$SCENE/ready", "w").close()
server.serve_forever()
SERVER
    await "$SCENE/ready"
}

. "$SCENE/script.sh"

set +e
printf %s "$fail" >"$SCENE/fail"
printf %s "$fix" >"$SCENE/fix"
bash -c "$fail" >"$SCENE/fail.out" 2>&1
failed=$?
sh -e "$SCENE/check.sh"
before=$?
touch "$SCENE/failed"
# The check sees what the fix exported, as it would in the same terminal.
bash -c "trap 'export -p >$SCENE/exported' EXIT; $fix" >"$SCENE/fix.out" 2>&1
fixed=$?
. "$SCENE/exported"
sh -e "$SCENE/check.sh"
echo "$failed $before $fixed $?" >"$SCENE/codes"
