import time
from datetime import UTC, datetime

import pytest


@pytest.fixture
def wait(monkeypatch):
    """Stop the clock, and give a function that puts it forward by some minutes."""
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    monkeypatch.setattr("django_otp.oath.time", lambda: now[0])
    monkeypatch.setattr("django.utils.timezone.now", lambda: datetime.fromtimestamp(now[0], UTC))

    def put_forward(minutes):
        now[0] += 60 * minutes

    return put_forward
