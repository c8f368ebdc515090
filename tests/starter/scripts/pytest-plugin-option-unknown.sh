recent_python pytest
one_test
option=--cov=$PKG
if odd_variant; then option='-n 4'; fi
printf '[pytest]\naddopts = %s\n' "$option" >pytest.ini
fail="pytest tests"
fix='pytest -o addopts="" tests'
