"""Print the tables of docs/accuracy.md on another date (--adapt) and on many dates.

Usage: python scripts/compare_dates.py [DATA]     (default: RSELM_TEST_DATA or ../shared/data)

DATA holds scenes/chiapas-l7 and series/. The scores are mean class accuracies, in percent.
"""

from itertools import permutations
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import rasterio
from compare_accuracy import run, scores, show

import rselm

# The labels of the series have few patches, so one seed can be off by five points.
SEEDS = range(10)


def another_date(dates: dict[Path, str], labels: Any) -> list[float]:
    """``dates`` has each scene with the field of its labels. Each is mapped by every other's model.

    The figures are the mean scores without and with --adapt, and the largest percentage of a
    training scene's own map that --adapt changes.
    """
    models = {scene: rselm.train(scene, labels, field=field) for scene, field in dates.items()}

    def mapped(source: Path, scene: Path, adapt: bool) -> str:
        output = f"{adapt}.tif"
        rselm.predict(models[source], scene, output, adapt=adapt, overwrite=True)
        return output

    def score(source: Path, scene: Path, adapt: bool) -> Any:
        made = mapped(source, scene, adapt)
        result = rselm.assess(made, labels, field=dates[scene], overwrite=True)
        return result.methods[0].mean_class_accuracy

    def changed(scene: Path) -> Any:
        with (
            rasterio.open(mapped(scene, scene, False)) as before,
            rasterio.open(mapped(scene, scene, True)) as after,
        ):
            return (before.read() != after.read()).mean()

    pairs = [[score(*pair, adapt) for adapt in (False, True)] for pair in permutations(dates, 2)]
    return [*100 * np.mean(pairs, axis=0), 100 * max(map(changed, dates))]


def many_dates(folder: Path, labels: Any) -> dict[str, float]:
    def score(scene: Any, method: str = "a-optimal", **options: Any) -> float:
        return scores(scene, labels, SEEDS, field="LULC_ID", **options)[method]

    dates = sorted(folder.glob("ndvi/NDVI_*"))
    options: dict[str, Any] = {"combine": "dates", "clouds": folder / "ndvi/CLM_*"}
    filled = rselm.composite(dates, "filled.tif", **options)
    sources = zip(dates, filled.scene.sources, strict=True)
    single = [score(date) for date, source in sources if source.clear_share == 1]
    return {
        f"One clear date: the median of {len(single)}": float(np.median(single)),
        "The best of those": max(single),
        "All dates as one stack, clouds left in": score(dates, keep_clouds=True),
        "**`--combine dates --clouds`**": score(dates, **options),
        "A random forest on the same features": score(dates, "forest", compare="forest", **options),
    }


def main(data: Path) -> None:
    chiapas, series = data / "scenes/chiapas-l7", data / "series"
    costarica, redclover = series / "costarica-l5", series / "redclover-s2"
    slovenia = series / "slovenia-s2"
    land_use = geopandas.read_file(slovenia / "LULC.gpkg").query("LULC_ID > 0")
    # The other two dates of these bands are all cloud.
    clear = [next(slovenia.glob(f"bands/*_2015{day}T*")) for day in ("0711", "0830", "0909")]
    cases = {
        chiapas: (
            dict.fromkeys(sorted(chiapas.glob("LE7*.gtif")), "class"),
            chiapas / "training_data.shp",
        ),
        costarica: (
            {next(costarica.glob(f"L5TSR_{year}*")): f"class_{year}" for year in (1986, 2001)},
            costarica / "training.gpkg",
        ),
        redclover: (
            dict.fromkeys(sorted(redclover.glob("crop*")), "class"),
            redclover / "train_polys7.shp",
        ),
        slovenia: (dict.fromkeys(clear, "LULC_ID"), land_use),
    }
    rows = {folder.name: another_date(*case) for folder, case in cases.items()}
    rows["**Mean**"] = np.mean(list(rows.values()), axis=0).tolist()
    show(["Without", "`--adapt`", "Own map changed, %"], rows.items())
    found = many_dates(slovenia, land_use)
    show(["Mean class accuracy"], ((name, [value]) for name, value in found.items()))


if __name__ == "__main__":
    run(main)
