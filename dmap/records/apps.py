from django.apps import AppConfig


class RecordsConfig(AppConfig):
    name = "dmap.records"

    def ready(self) -> None:
        from dmap.agency.revisions import data_changed

        data_changed.connect(_read_ahead)


def _read_ahead(**signal: object) -> None:
    from dmap.records import ahead

    ahead.queue()
