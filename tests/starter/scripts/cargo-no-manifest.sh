crate native "$PKG"
fail="cargo check"
fix="cargo check --manifest-path native/Cargo.toml"
