# The same images as `cargo xtask image` makes. For the agent's, add `--target agent`.
FROM rust:1.95 AS build
WORKDIR /source
COPY . .
RUN target=$(rustc --print host-tuple) \
    && RUSTFLAGS="-C target-feature=+crt-static" \
       cargo build --release --locked --target "$target" -p jobset-controller -p jobset-agent \
    && cp "target/$target/release/jobset-controller" "target/$target/release/jobset-agent" /

FROM scratch AS agent
COPY --from=build /jobset-agent /jobset-agent
USER 65532:65532
ENTRYPOINT ["/jobset-agent"]

FROM scratch AS controller
COPY --from=build /jobset-controller /manager
USER 65532:65532
ENTRYPOINT ["/manager"]
