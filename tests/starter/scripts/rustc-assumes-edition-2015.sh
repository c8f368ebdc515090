need rustc cc
printf 'pub async fn fetch() {}\nfn main() {}\n' >"$FILE.rs"
fail="rustc $FILE.rs"
fix="rustc --edition 2021 $FILE.rs"
