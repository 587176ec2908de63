"""Make one scene of several files of any sensor: band files, stacks and quality layers."""

import os
from collections import Counter, defaultdict
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path

from rselm.base import limits
from rselm.base.bands import band_key, natural_key
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.locations import shown, split_subdataset
from rselm.gis.raster_file import FileBand, RasterFile, describe_file
from rselm.scenes.file_names import FileName, Names
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.files.grids import fit_together
from rselm.scenes.files.quality import QualityRule
from rselm.scenes.products import auxiliary_among, quality_layers
from rselm.scenes.several import CHOICES, SeveralScenes


class Given(Enum):
    """How the user gave the files."""

    FOLDER = auto()  # Only the one family of band files is wanted.
    PATTERN = auto()  # All are wanted, in the order of their names.
    LIST = auto()  # All are wanted, and their dates stay in the order given.


def stack_files(names: Names, where: str, given: Given, remarks: Remarks) -> BandFiles:
    limits.require_at_most(
        len(names), limits.BANDS, f"Files in {where}", "Give a narrower pattern."
    )
    endings = {name.family[1] for name in names.values() if name.is_band and name.family}
    rules = {path: rule for path, name in names.items() if (rule := name.quality_rule(endings))}
    files = _open_wanted(names, rules, where, given)
    # In a time series with a file for each band, the quality layer has as many dates as the bands.
    counts = {1, *(len(file.bands) for path, file in files.items() if names[path].is_band)}
    rules = {p: rule for p, rule in rules.items() if p in files and len(files[p].bands) in counts}
    source = BandFiles("band files", passed_over=[path for path in names if path not in files])
    known = [
        p for p in source.passed_over if names[p].is_preview or auxiliary_among([names[p].stem])
    ]
    if unused := [Path(path).name for path in source.passed_over if path not in known]:
        remarks.warn(f"Not taken as bands of {where}: {listing(unused, 5)}.")

    names = {path: names[path] for path in files}
    titles = _titles(names)
    for path in _in_order(names, files, given):
        file = files[path]
        bands = _named_after(names[path], titles[path], file.measurements)
        if path in rules:
            source.add(file, [replace(band, is_default=False) for band in bands], {})
            for band in file.bands:
                source.add_quality(band, names[path].stem, rules[path])
        else:
            source.add(file, bands, quality_layers())
    source.bands = _numbered(source.bands, names, set(rules))
    if not any(names[path].is_band or len(file.bands) > 1 for path, file in files.items()):
        # With no band of a product among the files, a layer such as AOT was given on purpose.
        source.bands = [replace(band, is_default=band.path not in rules) for band in source.bands]
    order = (band.band.label for band in source.bands if band.is_default)
    remarks.note(f"Band order: {listing(order, 30)}.")
    return source


def stack_bands(bands: list[FileBand]) -> list[FileBand]:
    """The bands of a stack. A name that comes again starts another date."""
    auxiliary = auxiliary_among([band.band.name for band in bands])
    seen, described = Counter[str](), []
    for band in bands:
        seen[key := band_key(band.band.name)] += 1
        is_default = band.is_default and band.band.name not in auxiliary
        described.append(replace(band, is_default=is_default, part=f"{band.path} {seen[key]}"))
    return described


def _open_wanted(
    names: Names, rules: dict[str, QualityRule], where: str, given: Given
) -> dict[str, RasterFile]:
    others = {path: name for path, name in names.items() if path not in rules}
    if not others and given is Given.FOLDER:
        raise InputError(f"{where} holds only quality layers. Put the band files beside them.")
    wanted = _band_family(others, where) if given is Given.FOLDER else list(names)
    files = {path: describe_file(path) for path in wanted}
    files = {
        path: file
        for path, file in files.items()
        if not file.is_own_output and (given is Given.LIST or not file.is_composite)
    }
    has_stacks = any(len(file.measurements) > 1 for file in files.values())
    if not files or (given is Given.FOLDER and has_stacks and len(files) > 1):
        raise _unclear(others, where)
    if given is Given.FOLDER:
        first, grid = names[wanted[0]], next(iter(files.values())).grid
        for path in rules:
            is_only = len(rules) == 1 and not names[path].is_of_another_date(first)
            if is_only or names[path].belongs_with(first):
                file = describe_file(path)
                files |= {path: file} if fit_together(grid, file.grid) else {}
    return files


def _band_family(names: Names, where: str) -> list[str]:
    """The one set of files whose names differ only by a band's number or role."""
    families = defaultdict(list)
    for path, name in names.items():
        if name.family:
            families["<role>" if name.family[1] == "<role>" else name.family].append(path)
    candidates = [family for family in families.values() if len(family) > 1]
    if len(names) == 1:
        return list(names)
    if len(candidates) != 1:
        raise _unclear(names, where)
    # Earth Search has both nir and nir08, which are two bands of one date.
    bands = (names[path] for path in candidates[0] if names[path].is_band)
    ranks = [(name.rank, name.stem.lower().endswith("nir08")) for name in bands]
    if len(set(ranks)) < len(ranks):
        raise _unclear(names, where)
    return candidates[0]


def _in_order(names: Names, files: dict[str, RasterFile], given: Given) -> list[str]:
    """Sort the band files by band and then by date, and put the other files after them."""
    by_name = sorted(names, key=lambda path: (names[path].rank, natural_key(names[path].stem)))
    if given is not Given.LIST:
        return by_name
    groups = {
        path: (Path(path).parent, name.family)
        if name.is_band or len(files[path].bands) == 1
        else path
        for path, name in names.items()
    }
    groups |= {path: path for path, name in names.items() if not name.family}
    position = {group: at for at, group in enumerate(dict.fromkeys(groups.values()))}
    return sorted(by_name, key=lambda path: (names[path].rank, position[groups[path]]))


def _titles(names: Names) -> dict[str, str]:
    """The shortest names that tell the files apart: B4, or 20200416_B4, or 20200416/B4."""
    stems = {path: name.stem for path, name in names.items()}
    bands = [name.band for name in names.values() if name.band]
    if len(set(bands)) == len(bands):
        stems = {path: name.band or name.stem for path, name in names.items()}
    if len(set(stems.values())) == len(stems):
        return stems
    folders = {path: Path(shown(path)).parent.parts for path in names}
    shared = len(os.path.commonprefix(list(folders.values())))  # noqa: RUF071 (whole parts)
    return {path: "/".join([*folders[path][shared:], names[path].stem]) for path in names}


def _named_after(name: FileName, title: str, bands: list[FileBand]) -> list[FileBand]:
    """Name the bands of one file after it, and note the date or layer that they belong to."""
    if len(bands) == 1:
        [band] = bands
        role = band.band.role if name.band else name.role or band.band.role
        band = band.described(name.number, name=title, role=role)
        part = str((Path(band.path).parent, name.family or name.stem))
        band = band if name.is_band else stack_bands([band])[0]
        return [replace(band, part=part, own_name=name.band or name.role or "")]
    is_preview = name.is_preview and len(bands) == 3
    is_unused = is_preview or any(
        split_subdataset(band.path) and auxiliary_among([name.stem]) for band in bands
    )
    title, described = name.stem if title == name.band else title, []
    for band in stack_bands(bands):
        own_name, number, part = band.band.name, None, band.part
        if name.is_band and split_subdataset(band.path):  # A variable's bands are its dates.
            own_name, number, part = name.band or name.stem, name.number, f"date {band.index}"
        band = band.described(number, name=f"{title} {band.band.name}")
        is_default = band.is_default and not is_unused
        described.append(replace(band, own_name=own_name, part=part, is_default=is_default))
    return described


def _numbered(bands: list[FileBand], names: Names, quality_paths: set[str]) -> list[FileBand]:
    """Number the bands for --bands: as their files do, such as B3 and B4, or else from 1."""
    counted = [band for band in bands if band.path not in quality_paths]
    named = [band.number is not None or names[band.path].band == band.band.name for band in counted]
    if sum(named) > 1 or all(named):
        return bands
    numbers = iter(range(1, len(counted) + 1))
    return [b if b.path in quality_paths else replace(b, number=next(numbers)) for b in bands]


def _unclear(names: Names, where: str) -> InputError:
    return SeveralScenes(
        f"Cannot tell which files of {where} make the scene: "
        f"{listing(Path(shown(path)).name for path in names)}. Give one of them, or a pattern in "
        f'quotation marks, such as "folder/*_B*.tif". {CHOICES}'
    )
