# Build from the top of the repository: docker build -f deploy/Dockerfile -t streamfilter .
FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY streamfilter streamfilter
COPY trainer trainer
RUN python -m venv /opt/streamfilter \
 && /opt/streamfilter/bin/pip install --no-cache-dir --constraint constraints.txt ".[formats,web,postgres,s3]" \
 && /opt/streamfilter/bin/pip uninstall --yes pip setuptools
# The machine code goes beside the modules, and suits any recent processor of the builder's architecture.
RUN /opt/streamfilter/bin/streamfilter compile --portable

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home --home-dir /data --shell /usr/sbin/nologin streamfilter \
 && install -d -o streamfilter -g streamfilter -m 700 /data /data/models /data/originals /data/problems /var/cache/streamfilter
COPY --from=build /opt/streamfilter /opt/streamfilter
ENV PATH=/opt/streamfilter/bin:$PATH \
    XDG_CACHE_HOME=/var/cache/streamfilter \
    STREAMFILTER_DATA_DIR=/data \
    STREAMFILTER_HOST=0.0.0.0 \
    STREAMFILTER_PORT=8000
USER 10001
WORKDIR /data
# The demo checks the image.
RUN streamfilter demo
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import os, urllib.request as r; r.urlopen(f'http://127.0.0.1:{os.environ[\"STREAMFILTER_PORT\"]}/healthz')"]
ENTRYPOINT ["streamfilter"]
CMD ["run"]
