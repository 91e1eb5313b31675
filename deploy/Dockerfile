# Build from the repository's root: docker build -f deploy/Dockerfile -t linklet .

FROM rust:1.95-alpine AS build
RUN apk add --no-cache musl-dev ca-certificates
WORKDIR /source
COPY . .
RUN cargo build --release --locked \
    && strip -o /linklet target/release/linklet \
    && mkdir /empty

FROM scratch
COPY --from=build /linklet /linklet
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /empty /data
COPY --from=build --chown=65532:65532 /empty /tmp
USER 65532:65532
ENV BIND_ADDRESS=0.0.0.0 DATA_DIR=/data PATH=/
VOLUME /data
EXPOSE 3000
HEALTHCHECK --interval=5s --timeout=3s --start-period=10s CMD ["/linklet", "ready"]
ENTRYPOINT ["/linklet"]
