from django.urls import path

from dmap.review.pages import batch, quality, queue

app_name = "review"
urlpatterns = [
    path("", queue.page, name="queue"),
    path("text/", queue.detail, name="detail"),
    path("suggest/", queue.suggest, name="suggest"),
    path("rule/", queue.rule, name="rule"),
    path("corrections/", queue.history, name="corrections"),
    path("corrections/<int:correction_id>/undo/", queue.undo, name="undo"),
    path("quality/", quality.page, name="quality"),
    path("quality/pile/", quality.pile, name="pile"),
    path("batch/", batch.page, name="batch"),
    path("batch/<int:run_id>/", batch.result, name="batch-run"),
]
