"""Register the algorithms, and the setting that names the program, with QGIS."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from processing.core.ProcessingConfig import ProcessingConfig, Setting
from qgis.core import QgsApplication, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .algorithm import PROGRAM_SETTING, Algorithm
from .commands import TABLE, read_commands
from .outputs import TableDestination

_RASTER_DRIVERS = {"tif": "GTiff", "tiff": "GTiff", "vrt": "VRT"}


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "rselm"

    def name(self) -> str:
        return "rselm"

    def icon(self) -> QIcon:
        return QIcon(str(Path(__file__).with_name("icon.svg")))

    def load(self) -> bool:
        label = "The rselm program, or a Python that has it"
        ProcessingConfig.settingIcons[self.name()] = self.icon()
        ProcessingConfig.addSetting(
            Setting(self.name(), PROGRAM_SETTING, label, "", valuetype=Setting.FILE)
        )
        ProcessingConfig.readSettings()
        self.refreshAlgorithms()
        return True

    def unload(self) -> None:
        ProcessingConfig.removeSetting(PROGRAM_SETTING)

    def loadAlgorithms(self) -> None:
        commands = read_commands(Path(__file__).with_name(TABLE).read_text("utf-8"))
        method = commands["classify"].input("method")
        for command in commands.values():
            self.addAlgorithm(Algorithm(command, method.choices if method else ()))

    def isSupportedOutputValue(self, value: Any, parameter: Any, context: Any) -> tuple[bool, str]:
        """QGIS knows one list of vector formats for a provider, but tables are CSV."""
        if isinstance(parameter, TableDestination):
            return True, ""  # The command refuses any other format.
        return super().isSupportedOutputValue(value, parameter, context)

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        """QGIS 3 calls this. A command that cannot write tiles refuses a VRT by itself."""
        return list(_RASTER_DRIVERS)

    def supportedOutputRasterLayerFormatAndExtensions(self) -> list[tuple[str, str]]:
        """QGIS 4 calls this instead. It looks the format up among GDAL's driver names."""
        return [(driver, extension) for extension, driver in _RASTER_DRIVERS.items()]

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return ["gpkg"]

    def supportsNonFileBasedOutput(self) -> bool:
        return False


class Plugin:
    def __init__(self) -> None:
        self._provider: Provider | None = None

    def initProcessing(self) -> None:
        if self._provider is None:
            self._provider = Provider()
            QgsApplication.processingRegistry().addProvider(self._provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        if self._provider is not None:
            QgsApplication.processingRegistry().removeProvider(self._provider)
            self._provider = None
