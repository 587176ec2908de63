"""Have QGIS load what a run wrote, with its legend or its form."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsBasicNumericFormat,
    QgsColorRampLegendNodeSettings,
    QgsContrastEnhancement,
    QgsProcessingContext,
    QgsProcessingLayerPostProcessorInterface,
    QgsSingleBandGrayRenderer,
    QgsSingleBandPseudoColorRenderer,
)

from .rerun import file_key, set_source

# Otherwise a table's numbers would be text, and a header with class codes would be a row of data.
_TABLE_OPTIONS = "|option:AUTODETECT_TYPE=YES|option:HEADERS=YES"
# QGIS keeps no Python reference to a post-processor, which would be garbage collected without this.
_waiting: list[_StyleLoader] = []


class _StyleLoader(QgsProcessingLayerPostProcessorInterface):
    """Applies the style that is stored with a result, which Processing does not do itself."""

    def __init__(self) -> None:
        super().__init__()
        _waiting.append(self)

    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        if layer.source().lower().endswith(".csv"):
            set_source(layer, layer.source() + _TABLE_OPTIONS)
        else:
            layer.loadDefaultStyle()
        if Path(layer.source()).stem.endswith((".confidence", ".probabilities")):
            _show_as_probability(layer)
        elif isinstance(layer.renderer(), QgsSingleBandPseudoColorRenderer):
            _round_the_legend(layer)
        layer.triggerRepaint()
        _waiting.remove(self)


def load_with_styles(main: str, further: dict[str, str], loaded: set[str], context: Any) -> None:
    """If the user asked to open ``main``, open it and the ``further`` layers, each with its style.

    ``further`` has each layer's source by its name. Files whose ``file_key`` is in ``loaded``
    already have a layer, and get no second one.
    """
    if not context.willLoadLayerOnCompletion(main):
        return
    project = context.layerToLoadOnCompletionDetails(main).project
    if file_key(main) in loaded:
        to_load = context.layersToLoadOnCompletion()
        del to_load[main]
        context.setLayersToLoadOnCompletion(to_load)
    for name, source in further.items():
        if file_key(source.partition("|layername=")[0]) not in loaded:
            details = QgsProcessingContext.LayerDetails(name, project)
            details.forceName = True  # Its file's name may be as bare as OUTPUT.interval.
            context.addLayerToLoadOnCompletion(source, details)
    for source in (main, *further.values()):
        if context.willLoadLayerOnCompletion(source):
            details = context.layerToLoadOnCompletionDetails(source)
            details.setPostProcessor(_StyleLoader())
            # The map goes above the other rasters, and below the review's layers, which it would
            # hide. QGIS ignores this before version 3.32.
            if further:
                details.layerSortKey = 2 if "|layername=" in source else int(source == main)


def load_new(files: dict[str, str], context: Any) -> None:
    """Open those of the files that the project has no layer of."""
    project = context.project()
    if project is None:
        return
    shown = {file_key(layer.source().partition("|")[0]) for layer in project.mapLayers().values()}
    for key, path in files.items():
        if file_key(path) not in shown:
            details = QgsProcessingContext.LayerDetails(Path(path).stem, project)
            source = path + "|layername=labels" * (key == "labels")
            context.addLayerToLoadOnCompletion(source, details)
            context.layerToLoadOnCompletionDetails(source).setPostProcessor(_StyleLoader())


def _show_as_probability(layer: Any) -> None:
    """Show the first band from 0 to 1. QGIS would take three classes as red, green and blue."""
    stretch = QgsContrastEnhancement(layer.dataProvider().dataType(1))
    algorithms = QgsContrastEnhancement.ContrastEnhancementAlgorithm
    stretch.setContrastEnhancementAlgorithm(algorithms.StretchToMinimumMaximum)
    stretch.setMinimumValue(0)
    stretch.setMaximumValue(1)
    renderer = QgsSingleBandGrayRenderer(layer.dataProvider(), 1)
    renderer.setContrastEnhancement(stretch)
    layer.setRenderer(renderer)


def _round_the_legend(layer: Any) -> None:
    """QGIS would label the ends of a colour ramp with six decimals."""
    digits = QgsBasicNumericFormat()
    digits.setRoundingType(QgsBasicNumericFormat.RoundingType.SignificantFigures)
    digits.setNumberDecimalPlaces(4)
    legend = QgsColorRampLegendNodeSettings()
    legend.setNumericFormat(digits)
    renderer = layer.renderer().clone()
    renderer.shader().rasterShaderFunction().setLegendSettings(legend)
    layer.setRenderer(renderer)
