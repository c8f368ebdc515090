recent_python setuptools
printf 'import pkg_resources\nprint(pkg_resources.get_distribution("setuptools").version)\n' >"$FILE.py"
fail="python $FILE.py"
fix="sed -i 's/pkg_resources/importlib.metadata/; s/get_distribution/distribution/' $FILE.py && $fail"
