crate . "$PROJECT" '[workspace]'
crate "$FILE" "$FILE"
cd "$FILE"
fail="cargo check"
fix="echo '[workspace]' >>Cargo.toml && $fail"
