"""What each command takes: the groups of options that it inherits, and its positional arguments."""

from collections.abc import Iterable, Sequence

from rselm.errors import OptionError
from rselm.options import Topic, option, parsers
from rselm.options.mapping import (
    AdaptOptions,
    ClassMapOptions,
    ColourOptions,
    LegendOptions,
    ReviewOptions,
    SavedModelOptions,
    SaveModelOptions,
    SaveSamplesOptions,
    TitleOptions,
    ValueMapOptions,
)
from rselm.options.maps import (
    AssessOptions,
    ChangeOptions,
    ClassifiedOptions,
    ContentOptions,
    FigureOptions,
    MergeOptions,
    PolygonOptions,
    ReadAsOptions,
    SampleOptions,
    SeriesOptions,
    SieveOptions,
    TableOptions,
    ZoneOptions,
)
from rselm.options.running import ClusterOptions, PageOptions, RunOptions, WriteOptions
from rselm.options.scenes import SceneOptions
from rselm.options.training import (
    ClassifierOptions,
    KMeansOptions,
    LabelOptions,
    PlotOptions,
    RegressorOptions,
)
from rselm.options.types import (
    Convertible,
    FileOption,
    LabelsLike,
    PathLike,
    RasterLike,
    SceneLike,
)

# These options of plot say that its input is a map, and not a scene.
FOR_MAPS = ("field", "legend", "read_as")


class LabelledSceneOptions(LabelOptions, SceneOptions, ClassifierOptions, LegendOptions):
    """What it takes to train a model of classes."""


class Classify(
    LabelledSceneOptions,
    ClassMapOptions,
    SaveModelOptions,
    ReviewOptions,
    SaveSamplesOptions,
    WriteOptions,
    kw_only=False,
):
    scene: SceneLike
    labels: LabelsLike
    output: PathLike | None = None

    def check(self) -> None:
        super().check()
        self.require_peers("classifier")
        if self.parcels is not None:
            self.refuse(
                ["split"], "pixels would test on parcels that train. Leave it or --parcels out"
            )
        if self.threshold:
            self.require_fit_for_one_class()


class Train(
    LabelledSceneOptions,
    ReadAsOptions,
    RegressorOptions,
    TitleOptions,
    SaveSamplesOptions,
    WriteOptions,
    kw_only=False,
):
    scene: SceneLike | Sequence[SceneLike]
    labels: LabelsLike | Sequence[LabelsLike]
    output: PathLike | None = None


class Predict(
    SceneOptions,
    SavedModelOptions,
    ClassMapOptions,
    ValueMapOptions,
    WriteOptions,
    kw_only=False,
):
    model: PathLike | Convertible
    scene: SceneLike
    output: PathLike | None = None


class Regress(
    PlotOptions,
    SceneOptions,
    RegressorOptions,
    ValueMapOptions,
    SaveModelOptions,
    SaveSamplesOptions,
    WriteOptions,
    kw_only=False,
):
    scene: SceneLike
    plots: LabelsLike
    output: PathLike | None = None

    def check(self) -> None:
        super().check()
        self.require_peers("regressor")


class Cluster(SceneOptions, KMeansOptions, WriteOptions, kw_only=False):
    scene: SceneLike
    output: PathLike | None = None


class Label(
    LabelOptions, SceneOptions, LegendOptions, ColourOptions, PageOptions, RunOptions, kw_only=False
):
    scene: SceneLike
    labels: LabelsLike | None = None
    output: PathLike | None = None


class Composite(SceneOptions, ColourOptions, ClusterOptions, WriteOptions, kw_only=False):
    scene: SceneLike
    output: PathLike | None = None


class Assess(LabelOptions, AssessOptions, ZoneOptions, TitleOptions, WriteOptions, kw_only=False):
    map: RasterLike
    reference: LabelsLike
    output: PathLike | None = None


class Points(SampleOptions, ClassifiedOptions, WriteOptions, kw_only=False):
    map: RasterLike
    output: PathLike | None = None


class Clean(SieveOptions, MergeOptions, WriteOptions, kw_only=False):
    map: RasterLike
    output: PathLike | None = None

    def check(self) -> None:
        super().check()
        if (self.min_area, self.merge, self.legend) == (None, None, None):
            raise OptionError(
                'Say what to clean, as in --min-area 1 or --merge "Floodplain=Water".'
            )


class Polygons(PolygonOptions, ClassifiedOptions, WriteOptions, kw_only=False):
    map: RasterLike
    output: PathLike | None = None


class Areas(ZoneOptions, ContentOptions, TableOptions, WriteOptions, kw_only=False):
    map: RasterLike
    output: PathLike | None = None

    def check(self) -> None:
        super().check()
        if self.read_as == "values":
            self.refuse(["wide"], "is for a map of classes")


class Change(ChangeOptions, MergeOptions, TitleOptions, WriteOptions, kw_only=False):
    before: RasterLike
    after: RasterLike
    output: PathLike | None = None


class Series(SeriesOptions, MergeOptions, TitleOptions, WriteOptions, kw_only=False):
    maps: RasterLike | Sequence[RasterLike]
    output: PathLike | None = None


class Plot(
    FigureOptions,
    ZoneOptions,
    ContentOptions,
    ColourOptions,
    TitleOptions,
    WriteOptions,
    kw_only=False,
):
    map: RasterLike
    output: PathLike | None = None

    def check(self) -> None:
        super().check()
        if self.rgb:
            self.refuse(FOR_MAPS, "is for a map, but --rgb draws a scene")


class Batch(
    LabelledSceneOptions,
    AdaptOptions,
    ClassMapOptions,
    ReviewOptions,
    ValueMapOptions,
    ClusterOptions,
    WriteOptions,
    kw_only=False,
):
    source: PathLike | Iterable[PathLike]
    output: PathLike | None = None
    model: FileOption = option(
        parsers.path,
        "Apply this model to each scene that names no labels or model.",
        topic=Topic.MAPPING,
        page="batch.md",
    )

    def check(self) -> None:
        """The options are checked with each job instead, whose columns may complete them."""


class Info(LabelOptions, SceneOptions, RunOptions, kw_only=False):
    scene: SceneLike
    labels: LabelsLike | None = None
