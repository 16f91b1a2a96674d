from dataclasses import dataclass

import pgtrigger
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.db.models.functions import Lower, Now


class Role(models.TextChoices):
    """Each role may do all that the ones before it may."""

    OFFICER = "officer"
    ANALYST = "analyst"
    ADMIN = "admin"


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
        return self.get(username__iexact=username)  # phones capitalise the first letter


class User(AbstractBaseUser, Cleared):
    username = models.CharField("user name", max_length=150, unique=True, validators=[UnicodeUsernameValidator()])
    role = models.CharField(max_length=7, choices=Role, default=Role.OFFICER)
    is_active = models.BooleanField("may sign in", default=True)

    USERNAME_FIELD = "username"
    objects = UserManager()

    class Meta:
        ordering = ["username"]
        constraints = [
            models.UniqueConstraint(
                Lower("username"), name="one_name_in_any_case", violation_error_message="That user name is taken."
            )
        ]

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
        return self.messages.filter(sees_restricted__lte=self.sees_restricted, sees_persons__lte=self.sees_persons)

    @property
    def unread(self) -> int:
        return self.inbox.filter(read=None).count()


class Message(Cleared):
    """A line in someone's inbox; see `inbox`."""

    user = models.ForeignKey(User, models.CASCADE, related_name="messages")
    title = models.TextField()
    link = models.TextField()
    sent = models.DateTimeField(auto_now_add=True)
    read = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]


class AuditEntry(models.Model):
    """Names the account as text, so that the entry outlives it."""

    id = models.BigAutoField(primary_key=True)
    at = models.DateTimeField(db_default=Now(), db_index=True)
    who = models.TextField()
    origin = models.TextField()
    action = models.TextField()
    subject = models.TextField(blank=True)
    outcome = models.TextField()

    class Meta:
        triggers = [pgtrigger.Protect(name="append_only", operation=pgtrigger.Update | pgtrigger.Delete)]


class AuditText(models.Model):
    """What someone typed or named. It may name a person, so it is kept apart, where sealing can erase it."""

    entry = models.OneToOneField(AuditEntry, models.PROTECT, primary_key=True, related_name="typed")
    text = models.TextField()
