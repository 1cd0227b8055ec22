FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 \
    go build -trimpath -ldflags "-s -w -X hotpath/internal/cli.release=$VERSION" -o /out/hotpath ./cmd/hotpath \
 && install -d -m 0770 /out/state/data /out/state/tmp

# Segment's browser SDK, for pages that have its snippet. package.json names the version that is tested.
FROM node:22-slim AS browser-sdk
WORKDIR /out
RUN npm pack --ignore-scripts @segment/analytics-next@1.84.3 && mv segment-analytics-next-*.tgz analytics-next.tgz

# The image for actions:// sinks, with Node and Segment's destinations: docker build --target actions .
FROM node:22-slim AS actions
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/hotpath /usr/bin/hotpath
COPY --from=browser-sdk /out/analytics-next.tgz /usr/share/hotpath/
COPY --from=build --chown=65532:0 /out/state/ /
ENV PORT=8080 HOTPATH_DATA_DIR=/data
ENV HOTPATH_BROWSER_SDK=/usr/share/hotpath/analytics-next.tgz
ENV HOTPATH_ACTIONS_PACKAGE=/usr/share/hotpath/node_modules/@segment/action-destinations
RUN hotpath destinations --install && npm cache clean --force
USER 65532:0
EXPOSE 8080
ENTRYPOINT []
CMD ["hotpath", "serve"]

# The last stage is the default image.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/hotpath /usr/bin/hotpath
COPY --from=browser-sdk /out/analytics-next.tgz /usr/share/hotpath/
# Group 0 may write to /data and /tmp, since OpenShift runs an arbitrary user in that group.
COPY --from=build --chown=65532:0 /out/state/ /
USER 65532:0
ENV PATH=/usr/bin PORT=8080 HOTPATH_DATA_DIR=/data
ENV HOTPATH_BROWSER_SDK=/usr/share/hotpath/analytics-next.tgz
EXPOSE 8080
# No ENTRYPOINT: Dokku would pass it the Procfile's whole command as arguments.
CMD ["hotpath", "serve"]
