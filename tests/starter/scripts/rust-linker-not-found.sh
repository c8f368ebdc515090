crate . "$PROJECT"
echo 'fn main() {}' >src/main.rs
only_on_path cargo rustc gcc ld
fail="cargo build"
fix="RUSTFLAGS='-C linker=gcc' $fail"
