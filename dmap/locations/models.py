from django.contrib.gis.db import models
from django.contrib.postgres.indexes import GistIndex
from django.db.models import F, Func, Q, Value

from dmap.geobase.models import Area, Layer

# The geocoder's precisions, and "supplied" for the file's own coordinates, each with its name for people.
PRECISIONS = {
    "address": "Address",
    "supplied": "Supplied coordinates",
    "place": "Named place",
    "intersection": "Intersection",
    "interpolated": "Estimated along the street",
    "block": "Block",
    "none": "Unlocated",
}


class Location(models.Model):
    """One distinct input, located or not. Records point here, so geocoding again rewrites no record.

    The kept rows of every import name locations, so only sealing and retention delete any, and ids have gaps. One may
    belong only to restricted or undone records: reach locations through the records that a user may see.
    """

    digest = models.UUIDField(unique=True)
    # The input.
    address = models.TextField()
    zone = models.TextField()
    zip = models.TextField()
    given_parcel = models.TextField()
    given_address_id = models.TextField()
    given_lon = models.FloatField(null=True)
    given_lat = models.FloatField(null=True)
    # The result.
    lon = models.FloatField(null=True)
    lat = models.FloatField(null=True)
    point = models.GeneratedField(
        expression=Func(F("lon"), F("lat"), Value(4326), function="ST_Point", output_field=models.PointField()),
        output_field=models.PointField(spatial_index=False),
        db_persist=True,
    )
    method = models.TextField()
    precision = models.TextField(choices=PRECISIONS)
    reason = models.TextField()
    label = models.TextField()  # the address as the geobase has it
    key = models.TextField(db_collation="C")  # of the building, block or intersection: what history is joined by
    unit = models.TextField()
    parcel = models.TextField()
    doubtful = models.BooleanField()

    class Meta:
        indexes = [
            GistIndex(fields=["point"], name="location_point"),
            models.Index(fields=["key"], name="location_key"),
            models.Index(fields=["parcel"], name="location_parcel", condition=~Q(parcel="")),
        ]


class Membership(models.Model):
    """The one area of a layer that a location counts in."""

    pk = models.CompositePrimaryKey("layer", "location")
    layer = models.ForeignKey(Layer, models.DO_NOTHING, db_constraint=False, db_index=False)
    location = models.ForeignKey(Location, models.DO_NOTHING, db_constraint=False, db_index=False)
    area = models.ForeignKey(Area, models.DO_NOTHING, db_constraint=False)


class Correction(models.Model):
    """A person's ruling on an address text. It outranks the geocoder, for past and future records alike."""

    class Kind(models.TextChoices):
        SAME_AS = "same_as", "Same as"  # the text means `target`, an address that the geocoder knows
        ONE_OF = "one_of", "One of several"  # of the places called `target`, it means the one at lon, lat
        PIN = "pin", "Pinned"  # the text lies at lon, lat
        PLACE = "place", "Named place"  # the text means a place `target` at lon, lat, which searches then find too
        ALIAS = "alias", "Street alias"  # the text is another name for the street `target`
        TOWN = "town", "In this town"  # as an address's ending, the text is no other town
        NOT_A_PLACE = "not_a_place", "Not a place"

    ON_NAMES = (Kind.ALIAS, Kind.TOWN)  # these join the geobase; the rest are on one address text

    text = models.TextField()  # as `corrections.Rulings.forms` gives it
    kind = models.TextField(choices=Kind)
    target = models.TextField(blank=True)
    lon = models.FloatField(null=True)
    lat = models.FloatField(null=True)
    who = models.TextField()
    at = models.DateTimeField(auto_now_add=True)
    undone = models.DateTimeField(null=True)  # of several that stand for one text, the latest holds
    applied = models.BooleanField(default=False)  # the stored locations reflect it, or its undoing


class Pile(models.Model):
    """An address marked as a station or a default point. Hot spots and forecasts leave its records out."""

    key = models.TextField(unique=True)  # a location's, or `piles.point_key`
    who = models.TextField()
    at = models.DateTimeField(auto_now_add=True)
