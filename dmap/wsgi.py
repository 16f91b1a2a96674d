"""The site, for gunicorn."""

import gc
import logging
import os
import sys
from importlib import import_module

import django
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpRequest, HttpResponseBase

from dmap.runtime import logs, weblog


class Site(WSGIHandler):
    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        response = super().get_response(request)
        request.META[weblog.ROUTE] = logs.route(request)
        return response


os.environ["DJANGO_SETTINGS_MODULE"] = "dmap.settings"
gc.disable()  # importing makes many objects and no garbage, so collecting would only cost time
django.setup(set_prefix=False)
logging.captureWarnings(True)
application = Site()
import_module("dmap.urls")  # now, so that the first visitor does not wait for it
gc.freeze()
gc.enable()
sys.setswitchinterval(0.001)  # after each query, a thread may wait this long behind one that is computing
