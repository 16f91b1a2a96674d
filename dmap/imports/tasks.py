from dmap.celery import app
from dmap.imports import watching


@app.task
def look_in_folders() -> None:
    watching.look()
