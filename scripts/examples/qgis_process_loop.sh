#!/bin/sh
# Map scenes with a saved model through qgis_process. Run `rselm qgis install` first.
#
#   qgis_process_loop.sh MODEL FOLDER SCENE.tif...
set -eu

model=$1
folder=$2
shift 2

status=0
for scene in "$@"; do
    "${RSELM_QGIS_PROCESS:-qgis_process}" run rselm:predict -- \
        MODEL="$model" SCENE="$scene" OUTPUT="$folder/$(basename "$scene" .tif)_classified.tif" ||
        status=1
done
exit $status
