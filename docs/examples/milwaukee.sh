# Sets up Milwaukee from the city's files as they are. Run it in the folder that holds them.
set -e
dmap configure --timezone America/Chicago --name "Milwaukee Police"

# The boundary comes first: its shapefile declares the projection that the CSV files use and do not name.
dmap import boundary city_limit.shp.zip
dmap import addresses address_points.csv.gz
dmap import streets street_centerlines_dime.shp.zip
dmap import areas police_districts.shp.zip --layer districts
dmap import areas tracts_county.geojson --layer tracts
dmap import attributes tracts_acs.csv --layer tracts --year 2020
dmap import context water.shp.zip --layer water
dmap import context parks.shp.zip --layer parks
dmap import places schools.geojson --layer schools
dmap import places bars_osm.geojson --layer bars

dmap import calls calls_for_service_2018_2019.csv.gz --source dispatch
dmap import incidents wibr_2005_2016.csv.gz --source "reports to 2016"
dmap import incidents wibr_2023.csv.gz --source reports --keep WeaponUsed
