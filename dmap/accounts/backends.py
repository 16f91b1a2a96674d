"""Django's own sessions and accounts, read by `rows.by_key`, since every request needs both."""

from django.contrib.auth.backends import ModelBackend
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.utils import timezone

from dmap import rows
from dmap.accounts.models import User


class SessionStore(db.SessionStore):
    def _get_session_from_db(self) -> Session | None:
        session = rows.by_key(Session, self.session_key)
        if session and session.expire_date > timezone.now():
            return session
        self._session_key = None
        return None


class Accounts(ModelBackend):
    def get_user(self, user_id: int) -> User | None:
        user = rows.by_key(User, user_id)
        return user if user and self.user_can_authenticate(user) else None
