# Sets up Cambridge, Massachusetts, from the city's files as they are. Run it in the folder that holds them.
# The city publishes no address points: its parcels place the address list and the assessor's file, by parcel id.
set -e
dmap configure --timezone America/New_York --name "Cambridge Police"

dmap import boundary city_boundary.geojson
dmap import parcels parcels_fy2014.geojson.zip --column parcel=ML
dmap import properties assessments_fy2014.csv.gz --column parcel=ML
dmap import addresses master_addresses_noheader.csv --column id=1 --column address=7 --column parcel=10
dmap import streets street_centerlines.geojson
dmap import places points_of_interest.csv --layer landmarks
dmap import places public_schools.geojson private_schools.geojson --layer schools
dmap import areas police_sectors.geojson --layer sectors
dmap import areas neighborhoods.geojson --layer neighborhoods
dmap import areas tracts_2010.geojson --layer tracts
dmap import context water.geojson --layer water

dmap import incidents police_crashes_2010_2012.csv --source crashes
