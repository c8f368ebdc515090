recent_python setuptools pip
python -m venv --without-pip .venv
# pip and the wheel both come from the outer environment.
site=$(python -c 'import site; print(site.getsitepackages()[0])')
mkdir ../wheels ../borrowed
ln -s "$site/pip" ../borrowed
echo "$HOME/borrowed" >"$(echo .venv/lib/python3*/site-packages)/pip.pth"
python - "$site" <<'WHEEL'
import sys, zipfile
from pathlib import Path
site = Path(sys.argv[1])
(info,) = site.glob("setuptools-*-info")
version = info.name.split("-")[1].removesuffix(".dist")
meta = f"setuptools-{version}.dist-info"
with zipfile.ZipFile(f"../wheels/setuptools-{version}-py3-none-any.whl", "w") as wheel:
    for pattern in "setuptools/**/*", "_distutils_hack/*", "distutils*.pth":
        for path in site.glob(pattern):
            if "__pycache__" not in path.parts:
                wheel.write(path, path.relative_to(site))
    wheel.writestr(f"{meta}/METADATA", f"Metadata-Version: 2.1\nName: setuptools\nVersion: {version}\n")
    wheel.writestr(f"{meta}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr(f"{meta}/RECORD", "")
WHEEL
export PIP_CONFIG_FILE=/dev/null PIP_NO_INDEX=1 PIP_FIND_LINKS=$HOME/wheels PIP_COMPILE=0
. .venv/bin/activate
echo 'from distutils.util import strtobool' >"$FILE.py"
fail="python $FILE.py"
fix="python -m pip install setuptools && $fail"
