#!/bin/sh
# Generates a small table and finds its outliers: examples/demo.sh BUILD_FOLDER
set -eu
build=$1
table=$build/parcels.csv

"$build/example-parcels" >"$table"
cat <<TEXT

$table holds 50,000 made-up parcels:

$(head -n 4 "$table" | sed 's/^/    /')

Five records have a mistake, described in the 'note' column. None has an extreme
value, so sorting by a column would not find them. farout sees only the numbers:

    $build/farout detect $table --id parcel,note -n 8

TEXT
"$build/farout" detect "$table" --id parcel,note -n 8 --output-format table
cat <<TEXT

A score is the distance from a parcel to the fifth most similar one, in standard
deviations. The scores drop sharply where the ordinary parcels begin.

Try a table of your own: $build/farout detect FILE
TEXT
