#!/usr/bin/env bash
# Builds today's images, the last release's and the stand-ins with buildah, into <folder>/images/<name>.
# Usage, as root from the repository's root: build-images.sh <folder>
set -euo pipefail
here=$(dirname "$(realpath "$0")")
out=$1
mkdir -p "$out/images"
printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrunroot = "%s"\n' "$out/storage" "$out/run" >"$out/storage.conf"
export CONTAINERS_STORAGE_CONF=$out/storage.conf BUILDAH_ISOLATION=chroot

has() { buildah inspect --type image "$1" >/dev/null 2>&1; }
build() { buildah bud --quiet --layers --pull-never --build-arg BASE=localhost/node-base -t "$@" >/dev/null; }

# Without compression, which would cost the emulated guest minutes.
export_image() {
  local id
  id=$(buildah inspect --type image --format '{{.FromImageID}}' "$1")
  [ "$(cat "$out/images/$1.id" 2>/dev/null)" != "$id" ] || return 0
  buildah push --quiet --disable-compression "$1" "dir:$out/images/$1"
  echo "$id" >"$out/images/$1.id"
}

has node-base || .ci/base-image
build stand-ins -f "$here/stand-ins.Dockerfile" "$here/guest"

released=$(tail -n 1 proto/RELEASED | cut -c1-7)
if [ ! -d "$out/$released" ] || ! has "hexad-$released"; then
  mkdir -p "$out/$released"
  git archive "$released" | tar -x -C "$out/$released"
  build "hexad-$released" -f "$out/$released/docker/Dockerfile" "$out/$released"
fi

build hexad -f docker/Dockerfile .
build hexad-chromium -f docker/Dockerfile --target chromium .
for service in passwords breach kv tpu flows; do build "hexad-$service" -f docker/Dockerfile --build-arg "SERVICE=$service" .; done
build hexad-pagespeed-chromium -f docker/Dockerfile --build-arg SERVICE=pagespeed --target chromium .

for image in stand-ins "hexad-$released" hexad hexad-{chromium,passwords,breach,kv,tpu,flows,pagespeed-chromium}; do export_image "$image"; done
