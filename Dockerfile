# `make dist` builds the same image without a daemon; hack/release/image.go must stay in step.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=devel
ARG COMMIT=unknown
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -tags grpcnotrace -o /out/ \
    -ldflags "-s -w \
      -X github.com/pastgrace/pastgrace/internal/version.version=$VERSION \
      -X github.com/pastgrace/pastgrace/internal/version.commit=$COMMIT" \
    ./cmd/pastgrace ./cmd/pastgrace-watcher

# Two static files. The cluster's CA comes with the token, and journalctl is the node's own.
FROM scratch
COPY --from=build /out/ /
# For `kubectl exec POD -- pastgrace check`.
ENV PATH=/
ENTRYPOINT ["/pastgrace"]
