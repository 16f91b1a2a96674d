"""gunicorn's two logs, held to the rules of `logs`."""

from typing import Any

from gunicorn import glogging

from dmap.runtime import logs

ROUTE = "dmap.route"  # `dmap.wsgi` leaves the request's route under this key of its environment
ACCESS_FORMAT = f'%(h)s %(t)s "%(m)s %({{{ROUTE}}}e)s" %(s)s %(B)s %(M)s ms'


class Logger(glogging.Logger):
    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        for handler in self.error_log.handlers:
            handler.setFormatter(logs.Formatter())
