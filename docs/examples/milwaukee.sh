# Sets up Milwaukee from the city's files as they are. Run it in the folder that holds them.
set -e
dmap configure --timezone America/Chicago --name "Milwaukee Police"

# The boundary comes first: its shapefile declares the projection that the CSV files use and do not name.
dmap import boundary city_limit.shp.zip
dmap import addresses address_points.csv.gz
dmap import streets street_centerlines_dime.shp.zip
dmap import areas police_districts.shp.zip --layer districts
dmap import areas tracts_county.geojson --layer tracts
dmap import attributes tracts_acs.csv --layer tracts --year 2020 --label B01003_001E=Population \
    --label B01001_002E=Males --label B01001_026E=Females --label "B01002_001E=Median age" \
    --label "B06011_001E=Median income" --label "B02001_002E=White residents" --label "B02001_003E=Black residents" \
    --label "B02001_004E=Native residents" --label "B03001_003E=Hispanic residents" \
    --label "C17002_001E=Residents of known poverty status"
dmap import context water.shp.zip --layer water
dmap import context parks.shp.zip --layer parks
dmap import places schools.geojson --layer schools
dmap import places bars_osm.geojson --layer bars

dmap import calls calls_for_service_2018_2019.csv.gz --source dispatch
dmap import incidents wibr_2005_2016.csv.gz --source "reports to 2016"
dmap import incidents wibr_2023.csv.gz --source reports --keep WeaponUsed
