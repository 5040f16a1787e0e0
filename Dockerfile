# A public site with the bundled models. See docs/hosting.md.
FROM python:3.14-slim AS build
# PyPI's torch for Linux brings 5 GB of CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
WORKDIR /source
COPY constraints.txt .
RUN python -m venv /opt/gptwalk \
    && /opt/gptwalk/bin/pip install --no-cache-dir --no-deps --index-url "$TORCH_INDEX" -c constraints.txt torch
COPY . .
RUN /opt/gptwalk/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.14-slim
RUN useradd --uid 10001 --create-home gptwalk
COPY --from=build /opt/gptwalk /opt/gptwalk
ENV PATH=/opt/gptwalk/bin:$PATH GPTWALK_HOME=/home/gptwalk
USER 10001
WORKDIR /home/gptwalk
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["gptwalk", "serve", "--public", "--host", "0.0.0.0", "--port", "8000", "--no-browser"]
