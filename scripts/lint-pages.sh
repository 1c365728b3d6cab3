#!/bin/sh
# Checks the HTML, CSS and JavaScript of the pages, with Debian's tidy, node-css-tree and eslint.
set -eu
cd "$(dirname "$0")/../src/result/page"
export NODE_PATH=/usr/share/nodejs

# All but the frame are parts of a body. Scripts fill the elements that are empty.
for page in *.html; do
    { [ "$page" = frame.html ] || echo '<!DOCTYPE html><html><head><title>A part</title></head><body>'
      cat "$page"; } | tidy -quiet -errors --drop-empty-elements no || { echo "in $page"; exit 1; }
done
node ../../../scripts/lint-css.js ./*.css
eslint --format unix ./*.js
