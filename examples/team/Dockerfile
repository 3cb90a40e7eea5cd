# From the repository's root: docker build -f examples/team/Dockerfile -t toolrack .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY Cargo.toml Cargo.lock build.rs README.md ./
COPY macros macros
COPY src src
RUN cargo build --release --locked --bin toolrack

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /src/target/release/toolrack /usr/local/bin/
USER 65534:65534
# On this address the server starts only with MCP_API_KEY or MCP_OAUTH_ISSUER.
ENV MCP_HTTP_HOST=0.0.0.0 MCP_LOG_FORMAT=json
EXPOSE 8080
ENTRYPOINT ["toolrack"]
