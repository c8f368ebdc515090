need make
printf '%s:\n    echo ok\n' "$FILE" >Makefile
fail="make $FILE"
fix="sed -i '2s/^ */\\t/' Makefile && $fail"
