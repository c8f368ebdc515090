recent_python pytest
one_test tests/unit
one_test tests/integration
fail="pytest -q"
fix="pytest -q --import-mode=importlib"
