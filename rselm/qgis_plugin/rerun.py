"""Let a run replace files that are loaded in the project.

A loaded layer keeps its file open. Windows then refuses to replace the file, and other systems go
on showing the old one. So each such layer closes its file for the run, and reopens it afterwards.
It stays in the project, which keeps its id, its position and the layouts that use it.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsDataProvider,
    QgsPalettedRasterRenderer,
    QgsProcessingException,
    QgsProject,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsReadWriteContext,
)
from qgis.PyQt.QtCore import QCoreApplication, QEvent
from qgis.PyQt.QtXml import QDomDocument

from . import main_thread


@contextmanager
def layers_closed(files: list[Path], context: Any, feedback: Any) -> Iterator[set[str]]:
    """Close the project's layers of these files. Yield the ``file_key`` of each that had one."""
    project = context.project() or QgsProject.instance()
    existing = {file_key(path) for path in files if os.path.isfile(path)}  # noqa: PTH113 (never raises)
    closed: list[_ClosedLayer] = []
    try:
        if existing:
            closing = main_thread.call(lambda: _close_layers(project, existing, closed))
            if not closing.cancel():
                closing.result()
        yield {layer.file for layer in closed}
    finally:
        if closed:
            reopening = main_thread.call(lambda: [layer.reopen(project) for layer in closed])
            for warning in filter(None, reopening.result() if reopening.done() else ()):
                feedback.pushWarning(warning)


def file_key(path: str | Path) -> str:
    """The same text for every spelling of a file's path."""
    return os.path.normcase(os.path.realpath(path))


def _close_layers(project: Any, files: set[str], closed: list[_ClosedLayer]) -> None:
    layers = [layer for layer in project.mapLayers().values() if _file_of(layer) in files]
    for layer in layers:
        if layer.providerType() == "ogr" and layer.isEditable():
            raise QgsProcessingException(
                f"The layer {layer.name()} is being edited, and this run would replace its file. "
                "Stop editing it, or choose another output."
            )
    for layer in layers:
        closed.append(_ClosedLayer(layer))


def _file_of(layer: Any) -> str:
    """The ``file_key`` of the file that the layer has open, or an empty text."""
    if not layer.isValid() or layer.providerType() not in ("gdal", "ogr"):
        return ""
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    return file_key(parts["path"]) if parts.get("path") else ""


class _ClosedLayer:
    """Closes a layer's file by pointing the layer at a file that does not exist."""

    def __init__(self, layer: Any) -> None:
        self.file = _file_of(layer)
        self._id, self._source = layer.id(), layer.source()
        self._absent_source = self.file + ".being-replaced"
        self._original_xml = layer.originalXmlProperties()
        self._bands, self._style = _band_names(layer), _stored_style(self.file)
        self._saved = QDomDocument()
        element = self._saved.appendChild(self._saved.createElement("maplayer")).toElement()
        layer.writeLayerXml(element, self._saved, QgsReadWriteContext())
        # If the project is saved during the run, QGIS stores this for a layer that has no file.
        layer.setOriginalXmlProperties(self._saved.toString())
        set_source(layer, self._absent_source)
        if layer.providerType() == "ogr":
            # QGIS leaves its pooled connections to the file for the event loop to delete.
            QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        self._version = _version_of(self.file)  # Closing a GeoPackage can change it.

    def reopen(self, project: Any) -> str | None:
        """Show the file as it now is. Return a warning if it is gone."""
        layer = project.mapLayer(self._id)
        if layer is None or layer.source() != self._absent_source:
            return None  # The user removed the layer, or gave it another file.
        is_replaced = _version_of(self.file) != self._version
        set_source(layer, self._source)
        if not layer.isValid():
            return f"The layer {layer.name()} is unavailable: this run removed its old file."
        layer.readLayerXml(self._saved.documentElement(), QgsReadWriteContext())
        layer.resolveReferences(project)
        layer.setOriginalXmlProperties(self._original_xml)
        if is_replaced:
            self._adapt_to_new_file(layer)
        layer.triggerRepaint()
        return None

    def _adapt_to_new_file(self, layer: Any) -> None:
        layer.setCrs(layer.dataProvider().crs())
        layer.setExtent(layer.dataProvider().extent())
        if not isinstance(layer, QgsRasterLayer):
            layer.loadDefaultStyle()  # Its classes may have changed.
            return
        # The user's colours are kept only if the pixel values still mean what they meant.
        fresh = QgsRasterLayer(self._source)
        classes = _classes(fresh)
        # A map of values or a composite has no classes, but its style has its range and its bands.
        differs = classes != _classes(layer) if classes else _stored_style(self.file) != self._style
        if differs or _band_names(fresh) != self._bands:
            renderer = fresh.renderer().clone()
            renderer.setOpacity(layer.renderer().opacity())
            layer.setRenderer(renderer)


def set_source(layer: Any, source: str) -> None:
    options = QgsDataProvider.ProviderOptions()
    options.transformContext = layer.transformContext()
    layer.setDataSource(source, layer.name(), layer.providerType(), options)


def _version_of(file: str) -> tuple[int, int] | None:
    try:
        status = Path(file).stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def _stored_style(file: str) -> bytes | None:
    try:
        return Path(file).with_suffix(".qml").read_bytes()
    except OSError:
        return None


def _band_names(layer: Any) -> list[str]:
    if not isinstance(layer, QgsRasterLayer):
        return []
    return [layer.bandName(band + 1) for band in range(layer.bandCount())]


def _classes(layer: Any) -> dict[float, str]:
    renderer = layer.renderer()
    if not isinstance(renderer, QgsPalettedRasterRenderer):
        return {}
    return {entry.value: entry.label for entry in renderer.classes()}
