"""Read windows of a scene together with their halo, from any number of threads."""

from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
from rselm.gis.tile_caches import SharedTiles
from rselm.scenes.scene import Block, Scene

# A pass keeps one row of tiles. If that is larger than this, some tiles are read twice.
HALO_CACHE_BYTES = 448 << 20


class SceneReader:
    def __init__(self, scene: Scene, rasters: Rasters) -> None:
        self.scene, self._rasters = scene, rasters
        self._tiles = SharedTiles(HALO_CACHE_BYTES)

    def read(self, window: Window) -> Block:
        """Read any window. Pixels beyond the edge of the grid are nodata."""
        inside = window.overlap(self.scene.grid.window)
        if inside == window:
            return self._read_inside(window)
        return self.scene.assembled(window, [inside], self._read_inside)

    def stream(self, window: Window, halo: int) -> Block:
        """Read one of the scene's windows with its halo, during a pass over all in row order.

        A halo overlaps the eight neighbouring tiles. The threads share a cache of recent tiles, so
        that each tile is decoded only once.
        """
        if not halo:
            return self._read_inside(window)
        wanted = window.grown(halo)
        # Only the last tile is not cached yet. Decoding it first keeps threads from waiting.
        pieces = {tile.overlap(wanted): tile for tile in self._tiles_under(wanted)[::-1]}
        return self.scene.assembled(
            wanted, list(pieces), lambda piece: self._piece(pieces[piece], window, halo)
        )

    def _piece(self, tile: Window, window: Window, halo: int) -> Block:
        """What a window needs of a tile. After the tile's own window, only its rim is kept."""
        readers = self._tiles_under(tile.grown(halo))
        pieces = {other: tile.overlap(other.grown(halo)) for other in readers if other != tile}

        def whole(used: int) -> Block:
            size = tile.size * self.scene.pixel_bytes
            return self._tiles.take(tile, lambda: self._read_inside(tile), size, 1, used)

        def cut_rim() -> dict[Window, Block]:
            values, status, _ = whole(0)
            cuts = {other: piece.within(tile) for other, piece in pieces.items()}
            return {at: Block(values[cut].copy(), status[cut].copy()) for at, cut in cuts.items()}

        size = sum(piece.size for piece in pieces.values()) * self.scene.pixel_bytes
        rim = self._tiles.take((tile, "rim"), cut_rim, size, len(readers))
        return whole(1) if window == tile else rim[window]

    def _tiles_under(self, window: Window) -> list[Window]:
        # No pixel beyond the extent is valid, so a small study area needs none of its neighbours.
        extent, shape = self.scene.extent, self.scene.window_shape
        return [tile.overlap(extent) for tile in window.overlap(extent).tiles(shape)]

    def _read_inside(self, window: Window) -> Block:
        return self.scene.read(window, self._rasters)
