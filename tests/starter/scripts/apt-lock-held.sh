use_apt
need python3
apt-get update
after_failure | python3 -c "
import fcntl, sys
lock = open('$ROOT/var/lib/dpkg/lock-frontend', 'w')
fcntl.lockf(lock, fcntl.LOCK_EX)
open('$SCENE/ready', 'w').close()
sys.stdin.read()" &
await "$SCENE/ready"
fail="apt-get install -y $PKG"
fix="apt-get -o DPkg::Lock::Timeout=120 install -y $PKG"
