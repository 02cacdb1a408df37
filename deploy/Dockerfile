# Build it from the repository's root: docker build --file deploy/Dockerfile --tag framelock-relay .
FROM rust:1.94-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --package framelock-relay && mkdir /data

FROM debian:bookworm-slim
# For TLS to a webhook, the database and the archive.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/target/release/framelock-relay /usr/local/bin/
COPY --from=build --chown=65534 /data /data
USER 65534
VOLUME /data
EXPOSE 7777/udp
ENV FRAMELOCK_LISTEN=0.0.0.0:7777 FRAMELOCK_DATA=/data
ENTRYPOINT ["framelock-relay"]
CMD ["serve"]
