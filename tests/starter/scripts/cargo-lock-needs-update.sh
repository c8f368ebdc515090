crate . "$PROJECT"
crate "../$PKG" "$PKG"
cargo generate-lockfile
printf '[dependencies]\n%s = { path = "../%s" }\n' "$PKG" "$PKG" >>Cargo.toml
fail="cargo build --locked"
fix="cargo check && $fail"
