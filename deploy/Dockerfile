# docker build -f deploy/Dockerfile .                       the small image: every lane but acceptance and bundle
# docker build -f deploy/Dockerfile --target toolchains .   also runs Python, Node.js, Go and Rust tests
FROM rust:1.95-bookworm AS build
WORKDIR /build
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/build/target \
    cargo build --release --locked && cp target/release/umpired /umpired

FROM debian:bookworm-slim AS base
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home umpired
COPY --from=build /umpired /usr/local/bin/umpired
ENTRYPOINT ["umpired"]
CMD ["worker"]

FROM base AS toolchains
RUN apt-get update && apt-get install -y --no-install-recommends \
    build-essential python3 python3-pytest python3-venv python-is-python3 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=node:22-bookworm /usr/local/ /usr/local/
COPY --from=golang:1.25-bookworm /usr/local/go /usr/local/go
COPY --from=rust:1.95-bookworm /usr/local/rustup /usr/local/rustup
COPY --from=rust:1.95-bookworm /usr/local/cargo /usr/local/cargo
ENV RUSTUP_HOME=/usr/local/rustup PATH=/usr/local/cargo/bin:/usr/local/go/bin:$PATH
USER 10001

FROM base AS small
USER 10001
