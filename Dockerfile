FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/drci && /opt/drci/bin/pip install --no-cache-dir "/source[postgres]"

FROM python:3.13-slim
RUN useradd --uid 10001 --home-dir /data drci && install -d -o drci -g drci /data
COPY --from=build /opt/drci /opt/drci
ENV PATH=/opt/drci/bin:$PATH XDG_DATA_HOME=/data DRCI_SERVICE__HOST=0.0.0.0 DRCI_SERVICE__PORT=8080
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --start-period=1m CMD python -c "from urllib.request import urlopen; urlopen('http://127.0.0.1:$DRCI_SERVICE__PORT/healthz')"
ENTRYPOINT ["drci"]
CMD ["serve"]
