# Sets up St. Louis from the police department's files as they are. Run it in the folder that holds them.
# There are no address points: the records bring their own coordinates, in a projection that the file does not name.
set -e
dmap configure --timezone America/Chicago --name "St. Louis Police"

dmap import boundary city_boundary.geojson
dmap import streets roads_tiger2019.geojson
dmap import areas police_districts_2014.shp.zip --layer districts
dmap import areas neighborhoods.shp.zip --layer neighborhoods
dmap import areas tracts_poverty.shp.zip --layer tracts
dmap import context water.geojson --layer water
dmap import context parks.geojson --layer parks
dmap import places schools.geojson --layer schools

dmap import incidents crimes_2008_2018.csv.gz --source reports --crs ESRI:102696
