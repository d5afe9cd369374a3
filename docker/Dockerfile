# Build from the repository's root:
#   docker build -f docker/Dockerfile -t hexad:0.1.0 .
#   docker build -f docker/Dockerfile -t hexad:0.1.0-chromium --target chromium .
ARG BASE=node:24-bookworm-slim

FROM ${BASE} AS build
WORKDIR /src
COPY . .
RUN node scripts/setup.js \
  && npm prune --omit=dev --ignore-scripts \
  && mkdir /app \
  && mv package.json dist node_modules /app \
  && rm -rf /app/node_modules/@hexad \
  && find /app/node_modules -type f \( -name '*.map' -o -name '*.d.ts' -o -name '*.d.mts' -o -name '*.d.cts' \) -delete

FROM ${BASE} AS service
COPY --from=build /app /app
RUN ln -s /app/dist/hexad.js /usr/local/bin/hexad && install -d -o 1000 -g 1000 /data
ENV NODE_ENV=production HOME=/tmp HEXAD_HOST=0.0.0.0 HEXAD_DATA_DIR=/data
WORKDIR /data
USER 1000:1000
EXPOSE 8080 8443 9090
ENTRYPOINT ["hexad"]
CMD ["serve", "all"]

# For pagespeed's v5 and its browser collector. Chromium leaves orphans, which tini collects.
FROM service AS chromium
USER 0
RUN apt-get update \
  && apt-get install --yes --no-install-recommends chromium fonts-liberation tini \
  && rm -rf /var/lib/apt/lists/* /var/cache/apt
USER 1000:1000
ENTRYPOINT ["tini", "--", "hexad"]
CMD ["serve", "pagespeed"]

# The last stage is the one that is built without --target.
FROM service
