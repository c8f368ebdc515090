printf '#!/bin/sh\necho ok\n' >"$FILE.sh"
fail="./$FILE.sh"
fix="chmod +x $FILE.sh && $fail"
