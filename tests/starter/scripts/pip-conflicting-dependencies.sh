active_venv
wheel "$PKG" 1.0
wheel "$PKG" 2.0
wheel "${PKG}_cli" 1.0 "Requires-Dist: $PKG>=2"
printf '%s\n' "$PKG==1.0" "${PKG}_cli==1.0" >requirements.txt
fail="pip install -r requirements.txt"
fix="sed -i 's/^$PKG==.*/$PKG/' requirements.txt && $fail"
