"""What DMAP runs on: the data folder, its private PostGIS and Redis, and process supervision. No Django."""
