need ssh-keygen
ssh-keygen -qt ed25519 -N '' -C '' -f "${FILE}_key"
chmod 644 "${FILE}_key"
fail="ssh-keygen -yf ${FILE}_key"
fix="chmod 600 ${FILE}_key && $fail"
