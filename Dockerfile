FROM python:3.12-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/posewire \
    && /opt/posewire/bin/pip install --no-cache-dir --quiet ".[h36m]" \
    && /opt/posewire/bin/pip uninstall --quiet --yes pip \
    && cp server/posewire/demo/squats.json /opt/posewire/demo.json

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home posewire \
    && install -d -o posewire -m 700 /state /cache
COPY --from=build /opt/posewire /opt/posewire
ENV PATH=/opt/posewire/bin:$PATH POSEWIRE_STATE_DIR=/state POSEWIRE_CACHE_DIR=/cache
USER 10001
VOLUME ["/state", "/cache"]
EXPOSE 8000 8443
# The port opens once the models are ready. Without --private-network the answer is a 401, which is healthy too.
HEALTHCHECK --interval=10s --timeout=3s --start-period=20s CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); assert c.getresponse().status in (200, 401)"]
ENTRYPOINT ["posewire"]
CMD ["serve", "--host", "0.0.0.0"]
