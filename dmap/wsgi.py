"""The site, for gunicorn."""

import os
from importlib import import_module

from django.core.wsgi import get_wsgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "dmap.settings"
application = get_wsgi_application()
import_module("dmap.urls")  # now, so that the first visitor does not wait for it
