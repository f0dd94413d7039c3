# `standin` alone: it serves, imports and migrates, but cannot train.
FROM rust:1.95-trixie AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,id=standin-service,target=/source/target \
    cargo build --release --locked -p standin && install -D --strip target/release/standin /out/standin

FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /out/standin /usr/local/bin/
ENV STANDIN_LISTEN=0.0.0.0:8080
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["standin"]
CMD ["serve"]
