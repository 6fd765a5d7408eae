# From the repository's root: docker build --file deploy/Dockerfile --tag deputy .
FROM node:24-bookworm-slim AS node

FROM python:3.11-slim-bookworm AS build
COPY --from=node /usr/local /opt/node
ENV PATH=/opt/node/bin:$PATH
ENV UV_PROJECT_ENVIRONMENT=/opt/deputy UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy UV_PYTHON_DOWNLOADS=never
RUN pip install --no-cache-dir uv==0.14.0
WORKDIR /source
COPY pyproject.toml uv.lock ./
# py-rattler is large, and only downloads servers for `deputy up`.
ARG WANTED="--locked --no-dev --extra operator --extra redis --no-install-package py-rattler"
RUN uv sync $WANTED --no-install-project
COPY . .
RUN uv sync $WANTED --no-editable

FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap curl tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /tmp deputy
COPY --from=build /opt/deputy /opt/deputy
# Only /tmp need be writable.
ENV PATH=/opt/deputy/bin:$PATH HOME=/tmp PYTHONUNBUFFERED=1 DEPUTY_HOST=0.0.0.0
USER 10001:10001
EXPOSE 12180 9464
HEALTHCHECK --interval=5s --start-period=120s CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:9464/readyz"]
# tini reaps what killed scripts leave behind.
ENTRYPOINT ["tini", "--", "deputy"]
CMD ["--help"]
