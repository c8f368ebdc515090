[ "$(basename "$(realpath /bin/sh)")" = dash ] || missing dash as sh
touch settings.sh
printf '#!/bin/bash\nsource ./settings.sh\n' >"$FILE.sh"
if odd_variant; then printf '#!/bin/bash\nnames=(a b)\n' >"$FILE.sh"; fi
fail="sh $FILE.sh"
fix="bash $FILE.sh"
