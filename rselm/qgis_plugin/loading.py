"""Have QGIS load what a run wrote, with its legend or its form."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingLayerPostProcessorInterface

# QGIS does not keep the Python half of a post-processor alive.
_waiting: list[_OwnStyle] = []


class _OwnStyle(QgsProcessingLayerPostProcessorInterface):
    """Processing loads its results without the .qml beside them."""

    def __init__(self, style: Path) -> None:
        super().__init__()
        self._style = style
        _waiting.append(self)

    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        layer.loadNamedStyle(str(self._style))
        layer.triggerRepaint()
        _waiting.remove(self)


def load_with_styles(main: str, further: dict[str, str], context: Any) -> None:
    """If the user asked to open ``main``, style it, and open the further rasters by their names."""
    if not context.willLoadLayerOnCompletion(main):
        return
    project = context.layerToLoadOnCompletionDetails(main).project
    for name, path in further.items():
        context.addLayerToLoadOnCompletion(path, QgsProcessingContext.LayerDetails(name, project))
    for path in (main, *further.values()):
        if (style := Path(path).with_suffix(".qml")).exists():
            context.layerToLoadOnCompletionDetails(path).setPostProcessor(_OwnStyle(style))
