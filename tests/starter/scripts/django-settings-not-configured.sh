recent_python django
mkdir "$PKG"
echo 'TIME_ZONE = "UTC"' >"$PKG/settings.py"
printf 'from django.conf import settings\nprint(settings.TIME_ZONE)\n' >"$FILE.py"
fail="python $FILE.py"
fix="export DJANGO_SETTINGS_MODULE=$PKG.settings && $fail"
