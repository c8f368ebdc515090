crate . "$PROJECT"
cargo generate-lockfile
# The format after the one that this cargo writes.
format=$(sed -n 's/^version = \([0-9]\)$/\1/p' Cargo.lock)
sed -i "s/^version = $format$/version = $((format + 1))/" Cargo.lock
fail="cargo check"
fix="sed -i 's/^version = [0-9]\$/version = 3/' Cargo.lock && $fail"
