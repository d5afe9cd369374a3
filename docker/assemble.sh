#!/bin/sh
# Fills a folder with what an image holds: a bundle that is already built, and the packages that it needs to run.
# Usage, from the repository's root: assemble.sh <service or all> <folder>
set -eu
service=$1
app=$2

mkdir -p "$app"
if [ "$service" = all ]; then
  cp -R package.json dist "$app"
else
  cp -R "apps/$service/dist/." "$app"
fi
# npm keeps the lockfile's version of each package that package.json needs, and drops the others.
cp package-lock.json "$app"

cd "$app"
npm pkg delete workspaces scripts devDependencies
npm install --omit=dev --ignore-scripts --no-audit --no-fund
mkdir -p node_modules
find node_modules -type f \( -name '*.map' -o -name '*.d.ts' -o -name '*.d.mts' -o -name '*.d.cts' \) -delete
ln -s "$(node -p 'require("./package.json").bin.hexad')" hexad
