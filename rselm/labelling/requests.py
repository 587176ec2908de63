"""What the page may ask for. Nothing in a request is a path, and every number has its limits."""

from typing import Annotated

from msgspec import Meta, Struct

from rselm.base import limits

Coordinate = Annotated[float, Meta(ge=-1e9, le=1e9)]
Place = tuple[Coordinate, Coordinate]  # A column and a row, counted from the grid's corner.
Edge = Annotated[int, Meta(ge=0, le=1 << 40)]
Name = Annotated[str, Meta(max_length=500)]
Threshold = Annotated[float, Meta(ge=0.001, le=0.999)] | None
ClusterCount = Annotated[int, Meta(ge=2, le=limits.CLUSTERS)]
Tolerance = Annotated[float, Meta(gt=0, le=100)]
MOST_VERTICES = 20_000


class Picture(Struct):
    """A view in cells of ``2 ** level`` pixels, and what to show in it."""

    cells: tuple[Edge, Edge, Edge, Edge]  # Its top, left, bottom and right.
    level: Annotated[int, Meta(ge=-10, le=30)]
    seconds: Annotated[float, Meta(gt=0, le=600)] = 0.3  # The tiles that take longer are left out.
    bands: Annotated[tuple[Edge, ...], Meta(max_length=3)] = ()
    date: Edge = 0
    is_local: bool = False
    threshold: Threshold = None
    clusters: ClusterCount = 12


class Question(Struct):
    """The parameters of every other request but an edit."""

    place: Place = (0, 0)
    tolerance: Tolerance = 1
    rank: Annotated[int, Meta(ge=0, lt=100)] = 0
    threshold: Threshold = None
    size: Annotated[int, Meta(ge=10, le=limits.LIVE_SHAPES)] = 300


class Edit(Struct, tag_field="kind", tag=str.lower, kw_only=True):
    # The page sends an edit again if it got no answer. Its id keeps it from being made twice.
    id: Name


class Brush(Edit):
    path: Annotated[list[Place], Meta(min_length=1, max_length=MOST_VERTICES)]
    width: Annotated[float, Meta(gt=0, le=500)]
    code: int | None  # None erases.


class Polygon(Edit):
    path: Annotated[list[Place], Meta(min_length=3, max_length=MOST_VERTICES)]
    code: int


class Wand(Edit):
    place: Place
    tolerance: Tolerance
    code: int


class Cluster(Edit):
    place: Place
    clusters: ClusterCount
    code: int


class Add(Edit):
    name: Name


class Change(Edit):
    code: int
    name: Name
    colour: Annotated[str, Meta(pattern=r"\A#[0-9a-f]{6}\Z")]


class Remove(Edit):
    code: int
    heir: int | None


class Undo(Edit):
    pass


class Redo(Edit):
    pass


class Answer(Edit):
    feature: Edge
    place: Place | None  # Where the page showed the point, since another tab can draw new ones.
    answer: Name


AnyEdit = Brush | Polygon | Wand | Cluster | Add | Change | Remove | Undo | Redo | Answer
