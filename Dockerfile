FROM python:3.11-slim AS build
# PyPI's torch for Linux brings gigabytes of CUDA. PyTorch publishes the CPU build itself.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
WORKDIR /src
COPY constraints.txt ./
RUN python -m venv /opt/leadline \
 && /opt/leadline/bin/pip install --no-cache-dir --no-deps -c constraints.txt --index-url "$TORCH_INDEX" torch
COPY . .
RUN /opt/leadline/bin/pip install --no-cache-dir -c constraints.txt ".[server]" \
 && rm -r /opt/leadline/lib/python3.11/site-packages/torch/include \
          /opt/leadline/lib/python3.11/site-packages/torch/test

FROM python:3.11-slim
COPY --from=build /opt/leadline /opt/leadline
RUN useradd --uid 10001 --home-dir /data --create-home leadline
USER 10001
WORKDIR /data
VOLUME /data
ENV PATH=/opt/leadline/bin:$PATH
EXPOSE 8642
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8642/readyz', trust_env=False).raise_for_status()"]
ENTRYPOINT ["leadline"]
CMD ["serve", "--host", "0.0.0.0"]
