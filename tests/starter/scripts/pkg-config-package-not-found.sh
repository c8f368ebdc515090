need pkg-config
mkdir -p ~/.local/lib/pkgconfig
printf 'Name: %s\nDescription: sample\nVersion: 1.0\nLibs: -l%s\n' "$PKG" "$PKG" >~/.local/lib/pkgconfig/"$PKG.pc"
fail="pkg-config --libs $PKG"
fix="export PKG_CONFIG_PATH=\$HOME/.local/lib/pkgconfig && $fail"
