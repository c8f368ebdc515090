recent_python pytest
python -m venv --without-pip --system-site-packages .venv
python -m venv --without-pip ../bare
one_test
only_on_path ls
PATH=$HOME/bare/bin:$PATH
fail="python -m pytest tests"
if odd_variant; then fail="pytest tests"; fi
fix=".venv/bin/python -m pytest tests"
