from django.urls import path

from dmap.lookup.pages import address, cases, notes, search

app_name = "lookup"
urlpatterns = [
    path("search/", search.search, name="search"),
    path("search/suggestions/", search.suggestions, name="suggestions"),
    path("address/", address.address, name="address"),
    path("nearby/", address.point, name="point"),
    path("case/", cases.case, name="case"),
    path("record/<int:record_id>/", cases.record, name="record"),
    path("person/<int:person_id>/", cases.person, name="person"),
    path("owner/", cases.owner, name="owner"),
    path("cautions/new/", notes.add_caution, name="add-caution"),
    path("cautions/<int:caution_id>/end/", notes.end_caution, name="end-caution"),
    path("watches/new/", notes.start_watch, name="start-watch"),
    path("watches/<int:watch_id>/stop/", notes.stop_watch, name="stop-watch"),
    path("inbox/", notes.messages_list, name="inbox"),
    path("inbox/<int:message_id>/", notes.message, name="message"),
]
