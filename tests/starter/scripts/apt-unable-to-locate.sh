use_apt
fail="apt-get install -y $PKG"
fix="apt-get update && $fail"
