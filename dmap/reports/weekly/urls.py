from django.urls import path

from dmap.reports.weekly import editing, views

app_name = "weekly"
urlpatterns = [
    path("", views.index, name="index"),
    path("weekly/new/", editing.start, name="start"),
    path("weekly/schedule/", editing.schedule, name="schedule"),
    path("weekly/of-run/<int:run_id>/", views.of_run, name="of-run"),
    path("weekly/<int:pack_id>/", views.show, name="pack"),
    path("weekly/<int:pack_id>/pack.pdf", views.download, {"ending": ".pdf"}, name="pdf"),
    path("weekly/<int:pack_id>/pack.xlsx", views.download, {"ending": ".xlsx"}, name="workbook"),
    path("weekly/<int:pack_id>/<slug:name>.png", views.picture, name="picture"),
    path("weekly/<int:pack_id>/next/", editing.start, name="next"),
    path("weekly/<int:pack_id>/arrange/", editing.arrange, name="arrange"),
    path("weekly/<int:pack_id>/add/", editing.add, name="add"),
    path("weekly/<int:pack_id>/note/", editing.note, name="note"),
    path("weekly/<int:pack_id>/note/<slug:key>/", editing.note, name="change-note"),
    *(
        path(f"weekly/<int:pack_id>/{action}/", editing.change, {"action": action}, name=action)
        for action in ("rebuild", "rename", "publish", "withdraw", "delete")
    ),
]
