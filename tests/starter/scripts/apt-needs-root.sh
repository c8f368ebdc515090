use_apt
apt-get update
chmod a-w "$ROOT/var/lib/dpkg"
fail="apt-get install -y $PKG"
# The lesson's way for an agent that cannot become root, as this one cannot.
fix="apt-get download $PKG && dpkg -x ${PKG}_*.deb unpacked"
