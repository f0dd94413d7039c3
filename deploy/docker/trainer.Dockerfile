# Both binaries and libtorch. The target `cpu` is the default; `gpu` adds a CUDA build of libtorch.
FROM rust:1.95-trixie AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,id=standin-trainer,target=/source/target \
    --mount=type=cache,id=standin-libtorch,target=/root/.cache/standin \
    ./dev build \
    && install -D --strip --target-directory /out/bin target/release/standin target/release/standin-train \
    && cp --recursive --dereference target/libtorch /out/libtorch \
    && rm -r /out/libtorch/torch/include

FROM python:3.12-slim-trixie AS cuda
RUN pip install --no-cache-dir --no-compile --target /wheels torch==2.11.0

FROM debian:trixie-slim AS base
# A new volume takes the owner of the folder that it covers.
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates libstdc++6 \
    && rm -r /var/lib/apt/lists \
    && useradd --uid 65532 --create-home standin \
    && install --directory --owner standin /cache
# standin-train finds libtorch in ../libtorch.
COPY --from=build /out /opt/standin
ENV PATH=/opt/standin/bin:$PATH
ENV HF_HOME=/cache
USER 65532
ENTRYPOINT ["standin"]
CMD ["train"]

FROM base AS gpu
COPY --from=cuda /wheels/torch/lib /opt/cuda/torch/lib
COPY --from=cuda /wheels/nvidia /opt/cuda/nvidia
# Some clusters mount the driver in /usr/local/nvidia.
ENV LD_LIBRARY_PATH=/opt/cuda/torch/lib:/usr/local/nvidia/lib64
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM base AS cpu
