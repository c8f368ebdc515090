printf '#!/usr/bin/env bash\r\n\r\necho ok\r\nexit 0\r\n' >"$FILE.sh"
chmod +x "$FILE.sh"
fail="./$FILE.sh"
if odd_variant; then fail="bash $FILE.sh"; fi
fix="sed -i 's/\\r\$//' $FILE.sh && $fail"
