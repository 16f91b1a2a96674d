-- Run once by PostgreSQL's image, as the superuser, when its volume is empty. The site's role can change rows but not
-- the schema; the owner's is used only to migrate and to restore.
\getenv owner_password DMAP_OWNER_PASSWORD
\getenv site_password DMAP_SITE_PASSWORD

CREATE ROLE dmap_site LOGIN PASSWORD :'site_password';
CREATE ROLE dmap_owner LOGIN PASSWORD :'owner_password' IN ROLE dmap_site;
CREATE DATABASE dmap OWNER dmap_owner TEMPLATE template0
    ENCODING 'UTF8' LOCALE 'C' LOCALE_PROVIDER builtin BUILTIN_LOCALE 'C.UTF-8';

\connect dmap
CREATE EXTENSION postgis;
ALTER DEFAULT PRIVILEGES FOR ROLE dmap_owner GRANT SELECT, INSERT, UPDATE, DELETE, MAINTAIN ON TABLES TO dmap_site;
ALTER DEFAULT PRIVILEGES FOR ROLE dmap_owner GRANT USAGE, SELECT ON SEQUENCES TO dmap_site;
