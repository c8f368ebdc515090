use_pip
python3 -m venv --without-pip .venv
. .venv/bin/activate
fail="python -m pip list"
fix="python -m ensurepip && $fail"
