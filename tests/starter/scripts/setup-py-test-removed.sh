recent_python setuptools pytest
echo "from setuptools import setup; setup(name='$PKG', packages=[])" >setup.py
one_test
fail="python setup.py test"
fix="python -m pytest -q"
