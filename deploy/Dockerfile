# From the repository's root:
#   docker build -f deploy/Dockerfile -t streameval:0.3.0 .
# Add extras with --build-arg EXTRAS=confluent,msk.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
ARG EXTRAS=
WORKDIR /source
COPY . .
RUN python -m venv --without-pip /opt/streameval \
 && pip --python /opt/streameval/bin/python install --no-cache-dir \
        --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}"

FROM ${BASE}
RUN useradd --uid 10001 --user-group --create-home --home-dir /var/lib/streameval streameval
COPY --from=build /opt/streameval /opt/streameval
ENV PATH=/opt/streameval/bin:$PATH
USER 10001:10001
# The default state_dir, ./state, is then on the volume.
WORKDIR /var/lib/streameval
VOLUME /var/lib/streameval
EXPOSE 19746
ENTRYPOINT ["streameval"]
CMD ["run", "--config", "/etc/streameval/streameval.yaml"]
