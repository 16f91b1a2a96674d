from typing import Any

from dmap.accounts.models import Role
from dmap.jobs.kinds import Work, job
from dmap.lookup import watches


@job("watches", role=Role.ADMIN, queue="quick")
def look_for_activity(work: Work) -> dict[str, Any]:
    watches.follow_keys()
    watches.withdraw()
    return {"notices": watches.notify()}
