# One image for every part of DMAP. See docs/deploying.md.
FROM python:3.11-slim-trixie

# Mirrors, for a network that needs them
ARG PIP_INDEX_URL
ARG DMAP_CONDA_CHANNEL

ENV DMAP_CACHE=/opt/dmap/cache \
    DMAP_DATA=/var/lib/dmap/data \
    DMAP_FILES=/var/lib/dmap/files \
    PATH=/opt/dmap/venv/bin:$PATH \
    PYTHONUNBUFFERED=1

COPY requirements.lock /opt/dmap/source/
RUN python -m venv /opt/dmap/venv \
    && pip install --no-cache-dir --require-hashes --no-deps --only-binary=:all: -r /opt/dmap/source/requirements.lock

# The last step installs the locked PostgreSQL programs, whose pg_dump and pg_restore make and read backups.
COPY . /opt/dmap/source/
RUN pip install --no-cache-dir --no-deps /opt/dmap/source \
    && python -P -c "from dmap.runtime import programs; programs.installed()" \
    && rm -r /opt/dmap/source /opt/dmap/cache/downloads

RUN useradd --system --uid 900 --user-group --create-home --home-dir /var/lib/dmap dmap
USER 900:900
WORKDIR /var/lib/dmap
# A new volume takes its owner and mode from the folder that it is mounted on.
RUN python -P -c "from dmap.runtime import folder; folder.data_folder()" \
    && mkdir --mode=700 files incoming data/backups

EXPOSE 8000
ENTRYPOINT ["dmap"]
CMD ["--help"]
