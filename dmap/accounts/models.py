from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models
from django.db.models.functions import Lower, Now
from django.utils import timezone
from django.utils.crypto import salted_hmac

from dmap import rows

DORMANT_AFTER = timedelta(days=90)
USUAL_NOTICE = (
    "This is a restricted law enforcement system, for authorised users on official business only. "
    "What you do here is recorded, and may be monitored and audited. Unauthorised use or disclosure is prohibited, "
    "and may bring disciplinary, civil and criminal penalties. By signing in you consent to monitoring and recording."
)


class Role(models.TextChoices):
    """Each role may do all that the ones before it may."""

    OFFICER = "officer"
    ANALYST = "analyst"
    ADMIN = "admin"


class State(models.TextChoices):
    ACTIVE = "active"
    LOCKED = "locked"
    DORMANT = "dormant"
    DISABLED = "disabled"


@dataclass(frozen=True)
class Clearance:
    """What someone may see, whatever their role. The default is the lowest."""

    restricted: bool = False
    persons: bool = False

    def covers(self, other: "Clearance") -> bool:
        return self.restricted >= other.restricted and self.persons >= other.persons


FULL_CLEARANCE = Clearance(restricted=True, persons=True)


class Cleared(models.Model):
    sees_restricted = models.BooleanField("may see restricted records", default=False)
    sees_persons = models.BooleanField("may see persons", default=False)

    class Meta:
        abstract = True

    @property
    def clearance(self) -> Clearance:
        return Clearance(self.sees_restricted, self.sees_persons)


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username)

    def named(self, name: str) -> "User | None":
        """In any letter case, since phones capitalise the first letter."""
        return self.alias(folded=Lower("username")).filter(folded=Lower(models.Value(name))).first()


class User(AbstractBaseUser, Cleared):
    username = models.CharField("user name", max_length=150, unique=True, validators=[UnicodeUsernameValidator()])
    full_name = models.CharField(max_length=150, blank=True, default="")
    role = models.CharField(max_length=7, choices=Role, default=Role.OFFICER)
    releases_locks = models.BooleanField("may release locked accounts", default=False)
    in_vehicle = models.BooleanField("vehicle account: not signed out when idle", default=False)

    is_active = models.BooleanField("may sign in", default=True)
    enabled_at = models.DateTimeField(default=timezone.now)
    locked_at = models.DateTimeField(null=True)
    failures = ArrayField(models.DateTimeField(), default=list)
    session_epoch = models.IntegerField(default=0)  # raising it ends the account's sessions

    has_generated_password = models.BooleanField(default=False)
    factor_key = models.TextField(default="")  # base 32; empty until a second factor is set up
    factor_step = models.BigIntegerField(default=0)  # the time step of the last code that was accepted
    recovery_hashes = ArrayField(models.TextField(), default=list)

    USERNAME_FIELD = "username"
    objects = UserManager()

    class Meta:
        ordering = ["username"]
        constraints = [
            models.UniqueConstraint(
                Lower("username"), name="one_name_in_any_case", violation_error_message="That user name is taken."
            )
        ]

    def _get_session_auth_hash(self, secret: str | None = None) -> str:
        state = f"{self.password} {self.session_epoch}"
        return salted_hmac("dmap.accounts.session", state, secret=secret, algorithm="sha256").hexdigest()

    def hold(self) -> None:
        """Read the account afresh, and keep others from changing it until the transaction ends."""
        self.refresh_from_db(from_queryset=User.objects.select_for_update(no_key=True))

    @property
    def is_dormant(self) -> bool:
        return timezone.now() - max(self.enabled_at, self.last_login or self.enabled_at) >= DORMANT_AFTER

    @property
    def state(self) -> State:
        if not self.is_active:
            return State.DISABLED
        if self.is_dormant:
            return State.DORMANT
        return State.LOCKED if self.locked_at else State.ACTIVE

    @property
    def may_act(self) -> bool:
        """Whether anything may be done in this account's name now: by a session, a token, a schedule or mail."""
        return self.state == State.ACTIVE

    @property
    def may_release(self) -> bool:
        return self.releases_locks or self.is_admin

    def holds(self, role: Role) -> bool:
        return Role.values.index(self.role) >= Role.values.index(role)

    @property
    def is_analyst(self) -> bool:
        return self.holds(Role.ANALYST)

    @property
    def is_admin(self) -> bool:
        return self.holds(Role.ADMIN)

    @property
    def inbox(self) -> "models.QuerySet[Message]":
        return _inbox(self.id, self.clearance)

    @property
    def unread(self) -> int:
        return len(_unread(self.clearance, user=self.id))


class Message(Cleared):
    """A line in someone's inbox; see `inbox`."""

    user = models.ForeignKey(User, models.CASCADE, related_name="messages")
    title = models.TextField()
    link = models.TextField()
    sent = models.DateTimeField(auto_now_add=True)
    read = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]


def _inbox(user: Any, held: Clearance) -> models.QuerySet[Message]:
    return Message.objects.filter(user=user, sees_restricted__lte=held.restricted, sees_persons__lte=held.persons)


@rows.compiled
def _unread(held: Clearance) -> models.QuerySet[Any, Any]:
    return _inbox(rows.slot("user"), held).filter(read=None).order_by().values_list("id")


class UseNotice(models.Model):
    """The agency's own wording of what everyone agrees to at sign-in. There is one row at most."""

    text = models.TextField()

    @classmethod
    def wording(cls) -> str:
        return cls.objects.values_list("text", flat=True).first() or USUAL_NOTICE


class Words(models.Func):
    """A text as its runs of letters and digits, in lower case, for PostgreSQL's text search."""

    template = "to_tsvector('simple'::regconfig, regexp_replace(%(expressions)s, '[^[:alnum:]]+', ' ', 'g'))"
    output_field = SearchVectorField()


class AuditEntry(models.Model):
    """Names the account as text, so that the entry outlives it. A trigger refuses every update and deletion."""

    id = models.BigAutoField(primary_key=True)
    at = models.DateTimeField(db_default=Now(), db_index=True)
    who = models.TextField()
    origin = models.TextField()
    action = models.TextField()
    subject = models.TextField(blank=True)
    outcome = models.TextField()

    class Meta:
        indexes = [
            models.Index(Lower("who"), "at", name="audit_by_who"),
            models.Index(fields=["action", "at"], name="audit_by_action"),
            models.Index(fields=["outcome", "at"], name="audit_by_outcome"),
            GinIndex(Words("subject"), name="audit_by_subject"),
        ]


class AuditText(models.Model):
    """What someone typed or named. It may name a person, so it is kept apart, where sealing can erase it."""

    entry = models.OneToOneField(AuditEntry, models.PROTECT, primary_key=True, related_name="typed")
    text = models.TextField()
    is_restricted = models.BooleanField(db_default=True)  # its author could see restricted records

    class Meta:
        indexes = [GinIndex(Words("text"), name="audit_by_text")]
