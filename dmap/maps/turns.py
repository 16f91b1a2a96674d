"""Maps take turns, so that however slow or many they are, each web process has threads left for look-ups."""

import threading
from collections.abc import Callable
from functools import wraps

from django.http import HttpRequest, HttpResponseBase, JsonResponse

AT_ONCE = 5  # of the 8 threads
PATIENCE_S = 0.5
_turns = threading.BoundedSemaphore(AT_ONCE)
View = Callable[[HttpRequest], HttpResponseBase]


def in_turn(view: View) -> View:
    """One that finds no turn is told to ask again, which the page's script does by itself."""

    @wraps(view)
    def waiting(request: HttpRequest) -> HttpResponseBase:
        if not _turns.acquire(timeout=PATIENCE_S):
            said = "The server is busy with other maps. Try again in a moment."
            return JsonResponse({"error": said}, status=429, headers={"Retry-After": "1"})
        try:
            return view(request)
        finally:
            _turns.release()

    return waiting
