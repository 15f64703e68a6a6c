# Build from the repository's root: docker build -f deploy/Dockerfile .
FROM python:3.11.14-slim-bookworm

# For `corrwatch history`. Keep the version in step with docker-compose.yml.
COPY --from=prom/prometheus:v3.13.2 /bin/promtool /usr/local/bin/promtool

ENV PATH=/opt/corrwatch/bin:$PATH
COPY pyproject.toml constraints.txt README.md /opt/source/
COPY analytics /opt/source/analytics
COPY connectors /opt/source/connectors
COPY corrwatch /opt/source/corrwatch
COPY flows /opt/source/flows
RUN python -m venv /opt/corrwatch
RUN pip install --no-cache-dir --constraint /opt/source/constraints.txt "/opt/source[avro,crypto,dask]"

# The user is Prometheus's own, so that `history` can add blocks to its volume.
# A new named volume takes its owner from the folder that it covers.
RUN install -d -o 65534 -g 65534 /data /prometheus
USER 65534:65534
ENV HOME=/tmp CORRWATCH_DATA_DIR=/data CORRWATCH_LISTEN=0.0.0.0:9464
WORKDIR /data
EXPOSE 9464
ENTRYPOINT ["corrwatch"]
CMD ["run"]
