# Build from the repository's root:
#   docker build -f docker/Dockerfile -t hexad:0.2.0 .
#   docker build -f docker/Dockerfile -t hexad:0.2.0-chromium --target chromium .
#   docker build -f docker/Dockerfile -t hexad-kv:0.2.0 --build-arg SERVICE=kv .
ARG BASE=node:24-bookworm-slim
# The one service that the image holds, or "all".
ARG SERVICE=all

FROM ${BASE} AS build
WORKDIR /src
COPY . .
# This step comes before SERVICE is read, so that the builds of all images share it.
RUN node scripts/setup.js console-web:bundle
ARG SERVICE
RUN if [ "$SERVICE" = all ]; then node scripts/setup.js; else node scripts/setup.js "$SERVICE:bundle"; fi \
  && sh docker/assemble.sh "$SERVICE" /app \
  && mv /app/node_modules /packages

FROM ${BASE} AS runtime
# A container's first process gets no signal that it does not handle, and Node handles none while it starts. tini also
# collects the orphans that Chromium and tpu's workers leave.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends tini \
  && rm -rf /var/lib/apt/lists/* /var/cache/apt \
  && ln -s /app/hexad /usr/local/bin/hexad \
  && install -d -o 1000 -g 1000 /data
ENV NODE_ENV=production HOME=/tmp HEXAD_HOST=:: HEXAD_DATA_DIR=/data
WORKDIR /data
EXPOSE 8080 8443 9090
ENTRYPOINT ["tini", "-s", "--", "hexad"]

# For pagespeed's v5 and its browser collector. What changes least comes first, so that an upgrade pulls little.
FROM runtime AS chromium
RUN apt-get update \
  && apt-get install --yes --no-install-recommends chromium fonts-liberation \
  && rm -rf /var/lib/apt/lists/* /var/cache/apt
COPY --from=build /packages /app/node_modules
COPY --from=build /app /app
ARG SERVICE
RUN [ "$SERVICE" = all ] || [ "$SERVICE" = pagespeed ] || { echo "only pagespeed uses Chromium, not $SERVICE" >&2; exit 1; }
USER 1000:1000
CMD ["serve", "pagespeed"]

# The last stage is the one that is built without --target.
FROM runtime AS service
COPY --from=build /packages /app/node_modules
COPY --from=build /app /app
USER 1000:1000
# "all" means every service that the image holds.
CMD ["serve", "all"]
