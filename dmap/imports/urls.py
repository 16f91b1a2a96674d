from dmap.imports.pages import batches, categories, status

app_name = "imports"
urlpatterns = [*status.urlpatterns, *batches.urlpatterns, *categories.urlpatterns]
