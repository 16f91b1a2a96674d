import os

import pytest

OWN_SETTINGS = ("DATABASE_URL", "REDIS_URL", "DJANGO_", "DMAP_")


@pytest.fixture(autouse=True, scope="module")
def without_the_suites_services():
    """These tests start services of their own, so they must not see those of the rest of the suite."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(OWN_SETTINGS)]:
            if name not in ("DMAP_CACHE", "DMAP_CONDA_CHANNEL"):
                patch.delenv(name)
        yield
