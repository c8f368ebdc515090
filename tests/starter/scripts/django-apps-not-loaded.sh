recent_python django
echo 'INSTALLED_APPS = ["django.contrib.contenttypes"]' >settings.py
export DJANGO_SETTINGS_MODULE=settings
echo 'from django.contrib.contenttypes.models import ContentType' >"$FILE.py"
fail="python $FILE.py"
fix="sed -i '1i import django; django.setup()' $FILE.py && $fail"
