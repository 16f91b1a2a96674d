"""Django's settings. The `dmap` command supplies the environment; what an agency chooses is in `agency.Agency`."""

import os
import secrets
from importlib.util import find_spec
from pathlib import Path

import dj_database_url
from csp.constants import NONCE, NONE, SELF

from dmap.runtime import basemap, folder, geolibs
from dmap.runtime.redis import redis_urls

_PACKAGE = Path(__file__).parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent  # a wheel, or a checkout

# Without DMAP_DATA the settings are only being read, for `--help` or a type check, and no folder is made.
DATA = Path(os.environ.get("DMAP_DATA") or os.devnull)
SECRET_KEY = folder.secret_key(DATA) if DATA.is_dir() else secrets.token_urlsafe(48)
GDAL_LIBRARY_PATH, GEOS_LIBRARY_PATH = geolibs.load()

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.gis",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "leaflet",
    "dmap.agency",
    "dmap.accounts",
    "dmap.jobs",
    "dmap.geobase",
    "dmap.outputs",
    "dmap.locations",
    "dmap.records",
    "dmap.maps",
    "dmap.imports",
    "dmap.studies",
    "dmap.lookup",
    "dmap.review",
    "dmap.reports",
    "dmap.sealing",
    "dmap.backups",
    "dmap.staff",
    "dmap.api",
    "dmap.demo",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "dmap.compressing.Middleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    # Before the CSRF check, which reads the body: nobody may send a large upload without the right to.
    "dmap.accounts.access.AccessMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
]
ROOT_URLCONF = "dmap.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "dmap.agency.filters",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "dmap.agency.context.agency",
            ],
        },
    }
]

_DATABASE = dj_database_url.parse(
    os.environ.get("DATABASE_URL") or "postgresql:///dmap",
    engine="django.contrib.gis.db.backends.postgis",
    conn_max_age=300,
    conn_health_checks=True,
)
# "aside" is a second connection to the same database, for what must be seen while a job's transaction is open.
DATABASES = {"default": _DATABASE, "aside": dict(_DATABASE)}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
CELERY_BROKER_URL, _CACHE_URL = redis_urls(os.environ.get("REDIS_URL") or f"unix://{os.devnull}")
CACHES = {"default": {"BACKEND": "dmap.cache.Cache", "LOCATION": _CACHE_URL}}

TIME_ZONE = "UTC"  # the agency's zone is always passed explicitly
USE_I18N = False

MEDIA_ROOT = Path(os.environ.get("DMAP_FILES") or DATA / "files")
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o700
# Uploads and working files hold records, so they stay out of the machine's shared temporary folder.
SCRATCH = folder.subfolder(folder.subfolder(DATA, "cache"), "scratch") if DATA.is_dir() else DATA
FILE_UPLOAD_TEMP_DIR = SCRATCH if DATA.is_dir() else None
INCOMING = Path(os.environ.get("DMAP_INCOMING") or DATA / "incoming")
MANUAL = _ASSETS / "docs"
STATIC_URL = "/static/"
# As an installed app, ninja would slow the start of every command. Only its files for the API's reference are needed.
_NINJA = Path(str(getattr(find_spec("ninja"), "origin", ""))).parent
STATICFILES_DIRS = [_ASSETS / "static", _NINJA / "static"]
WHITENOISE_USE_FINDERS = True
LEAFLET_CONFIG: dict[str, object] = {"TILES": []}

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["dmap.accounts.backends.Accounts"]
SESSION_ENGINE = "dmap.accounts.backends"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "UserAttributeSimilarity")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "accounts:sign-in"
LOGIN_REDIRECT_URL = "home"
SESSION_COOKIE_AGE = 12 * 3600
SESSION_EXPIRE_AT_BROWSER_CLOSE = True

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *filter(None, os.environ.get("DMAP_HOSTS", "").split(","))]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = os.environ.get("DMAP_HTTPS") == "1"
SECURE_HSTS_SECONDS = 365 * 86400 if SESSION_COOKIE_SECURE else 0
SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = SESSION_COOKIE_SECURE
SECURE_REDIRECT_EXEMPT = ["^health$"]  # a monitor may ask from behind the proxy
BEHIND_PROXY = os.environ.get("DMAP_BEHIND_PROXY") == "1"
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if BEHIND_PROXY else None
BASEMAP = basemap.named(os.environ)
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "script-src": [SELF, NONCE],
        "img-src": [SELF, "data:", *filter(None, [BASEMAP.get("origin")])],
        "base-uri": [NONE],
        "object-src": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "dmap.runtime.logs.Formatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}},
}
