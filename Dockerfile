# docker build --tag ratecast .                       the CPU image
# docker build --tag ratecast:cuda --target cuda .    the image for an NVIDIA card

FROM python:3.11-slim-bookworm AS base
ENV PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
RUN useradd --uid 10001 --create-home ratecast
# The server refuses this address unless RATECAST_API_KEY is set.
ENV RATECAST_HOST=0.0.0.0 RATECAST_PORT=8000
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=3s --start-period=3m \
    CMD ["python", "-IS", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['RATECAST_PORT'])); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["ratecast"]
CMD ["serve"]

# PyTorch's wheels bring the CUDA libraries, and the NVIDIA Container Toolkit brings the driver.
FROM base AS cuda
# Triton compiles its launcher when the server starts.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -r /var/lib/apt/lists
# The CPU and GPU builds of ONNX Runtime overwrite each other's files, so only one may stay.
RUN --mount=type=bind,target=/src --mount=type=cache,target=/root/.cache/pip \
    pip install "/src[gpu,compare]" \
    && pip uninstall --yes onnxruntime \
    && pip install --no-deps onnxruntime-gpu
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001

FROM base AS installed
ARG EXTRAS
RUN --mount=type=bind,target=/src --mount=type=cache,target=/root/.cache/pip \
    pip install --constraint /src/constraints.txt "/src${EXTRAS:+[$EXTRAS]}"

FROM installed AS locust
RUN --mount=type=bind,target=/src --mount=type=cache,target=/root/.cache/pip \
    pip install --constraint /src/constraints.txt locust
WORKDIR /loadtest
COPY loadtest/ratecast_loadtest/locustfile.py .
HEALTHCHECK NONE
ENTRYPOINT ["locust"]
USER 10001

FROM installed AS cpu
USER 10001
