crate . "$PROJECT" "[dependencies]\n$PKG = \"0.1\""
# A registry in a folder, with two releases.
index=../registry/index/${PKG:0:2}/${PKG:2:2}
mkdir -p "$index" ~/.cargo
release() {
    local file=../registry/$PKG-$1.crate
    crate "../$PKG-$1" "$PKG" "rust-version = \"$2\""
    sed -i "s/0.1.0/$1/" "../$PKG-$1/Cargo.toml"
    tar -czf "$file" -C .. "$PKG-$1"
    printf '{"name": "%s", "vers": "%s", "deps": [], "features": {}, "cksum": "%s"}\n' \
        "$PKG" "$1" "$(sha256sum "$file" | cut -d' ' -f1)" >>"$index/$PKG"
}
release 0.1.0 1.56
release 0.1.1 1.999
printf '[source.crates-io]\nreplace-with = "local"\n[source.local]\nlocal-registry = "registry"\n' >~/.cargo/config.toml
fail="cargo check"
fix="cargo update -p $PKG --precise 0.1.0 && $fail"
