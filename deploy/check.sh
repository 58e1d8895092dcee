#!/usr/bin/env bash
# What can be checked without a Docker engine. Needs docker-compose and npx on the PATH.
set -euo pipefail
cd "$(dirname "$0")/.."

docker-compose --profile '*' config --quiet
npx --yes dockerfile-utils@0.16 lint Dockerfile

# Run the image's build step on a clean copy of the tracked files, with /opt moved to a scratch folder.
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/source"
sed -n 's/^!//p' .dockerignore | xargs git ls-files -z | xargs -0 cp --parents -t "$scratch/source"
step="$(sed -n '/^RUN python/,/^$/p' Dockerfile | sed "s/^RUN python/python3/; s|/opt/|$scratch/|g")"
(cd "$scratch/source" && bash -c "$step")
rm -rf "$scratch/source"
cd "$scratch"
posewire/bin/posewire track posewire/demo.json -o demo.bvh
test -f posewire/lib/*/site-packages/posewire/static/phone.html
