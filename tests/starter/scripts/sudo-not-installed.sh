only_on_path install
echo 'echo ok' >"$FILE"
fix="install -D $FILE ~/.local/bin/$FILE"
fail="sudo $fix"
