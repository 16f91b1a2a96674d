# One image for every part of DMAP. See docs/deploying.md.
FROM python:3.11-slim-trixie

# A mirror, for a network that needs one
ARG PIP_INDEX_URL

ENV DMAP_DATA=/var/lib/dmap/data \
    DMAP_FILES=/var/lib/dmap/files \
    PATH=/opt/dmap/venv/bin:$PATH \
    PYTHONUNBUFFERED=1

COPY requirements.lock /opt/dmap/source/
RUN python -m venv /opt/dmap/venv \
    && pip install --no-cache-dir --require-hashes --no-deps --only-binary=:all: -r /opt/dmap/source/requirements.lock

COPY . /opt/dmap/source/
RUN pip install --no-cache-dir --no-deps /opt/dmap/source && rm -r /opt/dmap/source

RUN useradd --system --uid 900 --user-group --create-home --home-dir /var/lib/dmap dmap
USER 900:900
WORKDIR /var/lib/dmap
# A new volume takes its owner and mode from the folder that it is mounted on.
RUN mkdir --mode=700 files incoming backups

EXPOSE 8000
ENTRYPOINT ["dmap"]
CMD ["--help"]
