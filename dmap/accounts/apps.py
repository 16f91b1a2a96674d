from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in
from django.core import checks


class AccountsConfig(AppConfig):
    name = "dmap.accounts"

    def ready(self) -> None:
        from dmap.accounts import audit, sessions

        user_logged_in.connect(sessions.start_clock)
        checks.register(audit.check_role, checks.Tags.security, deploy=True)
