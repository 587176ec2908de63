"""Train once, then map every GeoTIFF of a folder.

Usage: python python_batch.py SCENE LABELS FOLDER OUTPUT_FOLDER
"""

import sys
from pathlib import Path

import rselm

scene, labels, folder, output = map(Path, sys.argv[1:])

trained = rselm.train(scene, labels, output / "model.rselm", overwrite=True)
print(trained)

result = rselm.batch(sorted(folder.glob("*.tif")), output, model=trained.outputs["model"])
for job in result.jobs:
    print(Path(job.scene).name, job.error or job.areas_ha)
sys.exit(1 if result.failed else 0)
