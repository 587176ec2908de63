"""Grouping as a table. It goes by the assets' records alone, so no file here exists."""

import random
import re

import builders as b
import pytest

import rselm
from rselm.gis.grid import Grid
from rselm.scenes.acquisition import time_of_file
from rselm.scenes.file_names import FileName
from rselm.scenes.finding.assets import Asset, Given
from rselm.scenes.finding.grouping import group

ONE, ANY = False, True
FOLDER, PATTERN = Given.LISTED, Given.MATCHED


def asset(text, given):
    """In "+s*4>1", + is beside the files given, *4 is four bands, and >1 is a tile to the east."""
    beside, name, bands, tile = re.fullmatch(r"(\+?)([^*>]+)(?:\*(\d+))?(?:>(\d))?", text).groups()
    path, grid = f"/in/{name}.tif", Grid(10, 10, b.at_corner(0, 10 * int(tile or 0)), b.CRS)
    given = Given.BESIDE if beside else given
    return Asset(path, FileName.of(path), given, time_of_file(path), int(bands or 1), grid)


def grouped(files, given, combines):
    """Each scene as "images | clouds", with ? before a cloud layer that may be another's."""

    def names(assets, start=""):
        return [start + item.path[4:-4] for item in assets]

    scenes, unused = group([asset(text, given) for text in files], "in", combines)
    texts = (
        " ".join([*names(s.images), "|", *names(s.clouds), *names(s.unclear, "?")]) for s in scenes
    )
    return [text.removesuffix(" |") for text in texts], sorted(names(unused))


A, B = "20200416", "20200615"
# The files, how they were given, whether several scenes may be, the scenes, and what is left out.
TABLE = {
    "band files": ("B2 B3 SCL dem", FOLDER, ONE, ["B2 B3 | SCL"], "dem"),
    "a pattern takes all": ("B2 B3 dem", PATTERN, ONE, ["B2 B3 dem"], ""),
    "numbered bands": ("l7_10 l7_20 strata", FOLDER, ONE, ["l7_10 l7_20"], "strata"),
    "numbered dates": ("ndvi_1 ndvi_2", FOLDER, ANY, ["ndvi_1", "ndvi_2"], ""),
    "a stack and its labels": ("scene*7 labels", FOLDER, ONE, ["scene"], "labels"),
    "tiles": ("t_1*4 t_2*4>1", FOLDER, ONE, ["t_1", "t_2"], ""),
    "tiles of one band": ("t_1 t_2>1", FOLDER, ONE, ["t_1", "t_2"], ""),
    "stacks as one scene": (f"s_{A}*4 s_{B}*4", PATTERN, ONE, [f"s_{A} s_{B}"], ""),
    "flags in a pattern": ("x_B2 x_B3 x_SZA x_TCI*3", PATTERN, ONE, ["x_B2 x_B3"], "x_SZA x_TCI"),
    "polarisations": ("s_VH s_VV s_ls_map", FOLDER, ONE, ["s_VH s_VV"], "s_ls_map"),
    "only a preview": ("x_TCI*3", FOLDER, ONE, ["x_TCI"], ""),
    "a place called snow": (f"snow_{A} snow_{B}", FOLDER, ANY, [f"snow_{A}", f"snow_{B}"], ""),
    "a cloudy stack": ("a_cloud*4 b_clear*4", FOLDER, ANY, ["a_cloud", "b_clear"], ""),
    "dates of band files": (
        f"{A}_B2 {A}_B3 {A}_SCL {B}_B2 {B}_B3 {B}_SCL dem", FOLDER, ANY,
        [f"{A}_B2 {A}_B3 | {A}_SCL", f"{B}_B2 {B}_B3 | {B}_SCL"], "dem",
    ),
    "a folder for each date": (
        f"{A}/B2 {A}/B3 {A}/SCL {B}/B2 {B}/B3", FOLDER, ANY,
        [f"{A}/B2 {A}/B3 | {A}/SCL", f"{B}/B2 {B}/B3"], "",
    ),
    "a folder for each season": (
        "dry/B2 dry/B3 dry/SCL wet/B2 wet/B3 wet/SCL", FOLDER, ANY,
        ["dry/B2 dry/B3 | dry/SCL", "wet/B2 wet/B3 | wet/SCL"], "",
    ),
    "indices of each date": (
        f"EVI_{A} NDVI_{A} EVI_{B} NDVI_{B} DOY_{A} DOY_{B}", FOLDER, ANY,
        [f"EVI_{A} NDVI_{A}", f"EVI_{B} NDVI_{B}"], f"DOY_{A} DOY_{B}",
    ),
    "an index beside band files": (
        f"c_B2_{A} c_B3_{A} c_NDVI_{A}", FOLDER, ANY, [f"c_B2_{A} c_B3_{A}"], f"c_NDVI_{A}",
    ),
    "two satellites on a day": (
        f"L8_{A} S2_{A} L8_{B} L8_20200820", FOLDER, ANY,
        [f"L8_{A}", f"S2_{A}", f"L8_{B}", "L8_20200820"], "",
    ),
    "masks beside": (
        f"{A}_L8_BOA*6 {A}_S2_BOA*6 +{A}_S2_QAI +{A}_L8_QAI", PATTERN, ANY,
        [f"{A}_L8_BOA | {A}_L8_QAI", f"{A}_S2_BOA | {A}_S2_QAI"], "",
    ),
    "another scene's mask beside": (f"S2_{A}*4 +L8_{A}_QA_PIXEL", PATTERN, ONE, [f"S2_{A}"], ""),
    "masks in a subfolder": (
        "p/x_FRE_B2 p/x_FRE_B3 +p/MASKS/x_CLM_R1", FOLDER, ONE,
        ["p/x_FRE_B2 p/x_FRE_B3 | p/MASKS/x_CLM_R1"], "",
    ),
    "masks by season": (
        "autumn*4 spring*4 spring_CLM autumn_CLM", FOLDER, ANY,
        ["autumn | autumn_CLM", "spring | spring_CLM"], "",
    ),
    "masks of tiles": (
        f"w_{A}*4 e_{A}*4>1 CLM_{A}>1", FOLDER, ANY, [f"w_{A}", f"e_{A} | CLM_{A}"], "",
    ),
    "a mask of another date": (f"s_{A}*4 SCL_{B}", FOLDER, ONE, [f"s_{A}"], f"SCL_{B}"),
    "a mask of no date": (
        f"s_{A}*4 s_{B}*4 SCL", FOLDER, ANY, [f"s_{A} | ?SCL", f"s_{B} | ?SCL"], "SCL",
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", TABLE)
def test_the_table(case):
    files, given, combines, scenes, unused = TABLE[case]
    assert grouped(files.split(), given, combines) == (scenes, sorted(unused.split()))


@pytest.mark.parametrize("case", TABLE)
def test_the_order_of_the_files_changes_no_scene_and_none_is_lost(case):
    files, given, combines, scenes, _ = TABLE[case]
    files = random.Random(case).sample(files.split(), len(files.split()))
    found, unused = grouped(files, given, combines)
    assert {frozenset(text.split()) for text in found} == {frozenset(s.split()) for s in scenes}
    given_names = {re.split("[*>]", text)[0] for text in files if not text.startswith("+")}
    assert given_names <= {*" ".join(found).split(), *unused}


@pytest.mark.parametrize(
    "files",
    [f"s_{A}*4 s_{B}*4", "a_B1 a_B2 b_B1 b_B2", f"s_{A}*4 s_{B}*4>1", f"B2_{A} B3_{A} s_{B}*4"],
)
def test_a_folder_of_several_scenes_is_not_one(files):
    with pytest.raises(rselm.InputError, match="several scenes"):
        grouped(files.split(), FOLDER, ONE)
