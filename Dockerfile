# CPU:   docker build -t lingdrift .
# CUDA:  docker build -t lingdrift:cuda --build-arg TORCH=cuda .
# torch's CUDA build carries its own libraries, so both start from one base.
FROM python:3.11-slim-bookworm AS build
ARG TORCH=cpu
# A mirror of PyTorch's index of CPU-only builds, where that cannot be reached.
ARG TORCH_INDEX=
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev && rm -rf /var/lib/apt/lists/*
ENV LINGDRIFT_HOME=/opt/models/lingdrift HF_HOME=/opt/models/huggingface
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY scripts scripts
COPY app app
COPY workers workers
COPY deploy deploy
# A checkout on Windows may have CRLF line ends, and plain files in place of links.
RUN sed -i 's/\r$//' scripts/* constraints.txt && sh scripts/relink
RUN sh scripts/install /opt/venv .
# Further models, such as "--preset multilingual --language de".
ARG FETCH=
RUN /opt/venv/bin/lingdrift fetch && /opt/venv/bin/lingdrift fetch $FETCH && chmod -R a+rX /opt/models

FROM python:3.11-slim-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home lingdrift && install -d -o lingdrift /data /run/gpus
COPY --from=build /opt/venv /opt/venv
COPY --from=build /opt/models /opt/models
ENV PATH=/opt/venv/bin:$PATH LINGDRIFT_HOME=/opt/models/lingdrift HF_HOME=/opt/models/huggingface HF_HUB_OFFLINE=1
ENV LINGDRIFT_PROFILES=/profiles LINGDRIFT_STORE=/data/lingdrift.db
USER 10001
WORKDIR /data
EXPOSE 8000
CMD ["lingdrift", "serve", "--host", "0.0.0.0"]
