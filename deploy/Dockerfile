# From the root of the checkout:
#   docker build -f deploy/Dockerfile --target server -t logweir .
#   docker build -f deploy/Dockerfile --target agent -t logweir-agent .

FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p logweir -p logweir-agent

FROM debian:bookworm-slim AS base
RUN useradd --uid 7040 --user-group --shell /usr/sbin/nologin logweir \
    && install -d -m 0700 -o logweir -g logweir /var/lib/logweir /var/lib/logweir-agent
USER 7040:7040

FROM base AS agent
COPY --from=build /source/target/release/logweir-agent /usr/bin/
VOLUME /var/lib/logweir-agent
ENTRYPOINT ["logweir-agent", "--state", "/var/lib/logweir-agent"]

FROM base AS server
COPY --from=build /source/target/release/logweir /usr/bin/
# A container's output goes to a log, so it must not hold the owner's token: this is --no-link for any command.
ENV LOGWEIR_DATA=/var/lib/logweir LOGWEIR_NO_LINK=true
VOLUME /var/lib/logweir
EXPOSE 7040 7041
ENTRYPOINT ["logweir"]
# It refuses to start until it is given a certificate or --allow-plain-http.
CMD ["serve", "--no-link", "--http", "0.0.0.0:7040", "--grpc", "0.0.0.0:7041"]
