"""Every geometry is EPSG:4326. An import rewrites a layer whole, so only areas keep their ids."""

from typing import Any

from django.contrib.gis.db import models
from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVector
from django.db.models.functions import Upper

from dmap import rows
from dmap.errors import Refusal


class Layer(models.Model):
    kind = models.TextField()  # an import kind: addresses, streets, areas, context and so on
    name = models.TextField()
    crs = models.TextField(blank=True)  # of the file it came from, which other files of the agency's may share

    class Meta:
        ordering = ["kind", "name"]
        constraints = [models.UniqueConstraint(fields=["kind", "name"], name="one_layer_per_name")]

    @classmethod
    def of_areas(cls, name: str) -> "Layer":
        layers = list(cls.objects.filter(kind="areas"))
        for layer in layers:
            if layer.name.casefold() == name.strip().casefold():
                return layer
        known = ", ".join(layer.name for layer in layers) or "none yet"
        raise Refusal(f'There is no area layer named "{name}". The layers are: {known}.')


class InLayer(models.Model):
    layer = models.ForeignKey(Layer, models.DO_NOTHING, db_constraint=False)
    extra = models.JSONField(null=True)  # the other columns that the admin keeps

    class Meta:
        abstract = True


class Address(InLayer):
    address = models.TextField(null=True)
    reference = models.TextField(null=True)  # the agency's own address id
    parcel = models.TextField(null=True)
    zip = models.TextField(null=True)
    shape = models.PointField(null=True, spatial_index=False)


class Parcel(InLayer):
    parcel = models.TextField(null=True)
    address = models.TextField(null=True)
    shape = models.GeometryField(null=True)

    class Meta:
        indexes = [models.Index(fields=["parcel"])]


class Property(InLayer):
    """A row of the assessor's file."""

    parcel = models.TextField(null=True)
    address = models.TextField(null=True)
    owner = models.TextField(null=True)
    land_use = models.TextField(null=True)
    zoning = models.TextField(null=True)
    value = models.FloatField(null=True)
    sale_date = models.DateField(null=True)
    sale_price = models.FloatField(null=True)
    tax_status = models.TextField(null=True)
    shape = models.PointField(null=True, spatial_index=False)

    class Meta:
        indexes = [
            models.Index(fields=["parcel"]),
            models.Index(Upper("owner"), name="property_owner"),
            GinIndex(SearchVector("owner", config="simple"), name="property_owner_words"),
        ]


class Street(InLayer):
    name = models.TextField(null=True)
    alias = models.TextField(null=True)
    left_from = models.IntegerField(null=True)
    left_to = models.IntegerField(null=True)
    right_from = models.IntegerField(null=True)
    right_to = models.IntegerField(null=True)
    zip = models.TextField(null=True)
    shape = models.GeometryField()


class Area(InLayer):
    name = models.TextField()
    shape = models.GeometryField()
    square_metres = models.FloatField(default=0)
    land = models.FloatField(null=True)  # square metres, as its file gives them
    share_inside = models.FloatField(default=1)  # of its land, within the jurisdiction; 0 reads "no data"

    class Meta:
        constraints = [models.UniqueConstraint(fields=["layer", "name"], name="one_area_per_name")]


class Attributes(InLayer):
    """Figures for one area in one year. Their layer has the name of the area layer that they describe."""

    name = models.TextField()
    year = models.IntegerField(null=True)
    population = models.FloatField(null=True)
    values = models.JSONField()


class Place(InLayer):
    name = models.TextField(null=True)
    category = models.TextField(null=True)
    address = models.TextField(null=True)
    given_address = models.TextField(null=True)  # as its file has it; an address id or parcel id may supply another
    address_id = models.TextField(null=True)
    parcel = models.TextField(null=True)
    licence = models.TextField(null=True)
    nuisance = models.BooleanField(null=True)
    shape = models.GeometryField(null=True)  # a point or the grounds; none if only the address is known


class Feature(InLayer):
    """Part of a context layer, such as water or parks, or of the boundary."""

    name = models.TextField(null=True)
    shape = models.GeometryField()


class Jurisdiction(models.Model):
    """At most one row."""

    class Origin(models.TextChoices):
        BOUNDARY = "boundary", "the boundary layer"
        GEOBASE = "geobase", "the outline of the geobase"
        RECORDS = "records", "the outline of the records"

    shape = models.GeometryField(spatial_index=False)
    origin = models.TextField(choices=Origin)
    west = models.FloatField()
    south = models.FloatField()
    east = models.FloatField()
    north = models.FloatField()

    @classmethod
    def bounds(cls) -> tuple[float, float, float, float] | None:
        return next(iter(_bounds()), None)


@rows.compiled
def _bounds() -> "models.QuerySet[Jurisdiction, Any]":
    return Jurisdiction.objects.values_list("west", "south", "east", "north")
