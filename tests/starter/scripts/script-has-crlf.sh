printf '#!/usr/bin/env bash\r\n\r\necho ok\r\nexit 0\r\n' >"$FILE.sh"
chmod +x "$FILE.sh"
fail="./$FILE.sh"
if odd_variant; then
    sed -i '1s#/usr/bin/env bash#/bin/bash#' "$FILE.sh"
    fail="./$FILE.sh || bash $FILE.sh"
fi
fix="sed -i 's/\\r\$//' $FILE.sh && $fail"
