from dmap.imports.pages import categories, status

app_name = "imports"
urlpatterns = [*status.urlpatterns, *categories.urlpatterns]
