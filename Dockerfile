# The image for every service in compose.yaml. Add the programs that your sessions need.
FROM node:22-trixie-slim AS build
WORKDIR /src
COPY . .
RUN node scripts/prepare.js && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:22-trixie-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates curl git less nats-server procps \
  && rm -rf /var/lib/apt/lists/*
WORKDIR /opt/holdfast
COPY --from=build /src/package.json package.json
COPY --from=build /src/node_modules node_modules
COPY --from=build /src/dist dist
COPY deploy/container container
# A new volume takes its owner from the directory that it is mounted on.
RUN ln -s /opt/holdfast/dist/holdfast.cjs /usr/local/bin/holdfast \
  && chmod -R a+rX /opt/holdfast \
  && install -d -o 1000 -g 1000 -m 0700 /etc/holdfast
ENV LANG=C.UTF-8
USER 1000:1000
WORKDIR /home/node
CMD ["holdfast", "up"]
