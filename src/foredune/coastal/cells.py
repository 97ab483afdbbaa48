"""Shore-aligned coordinates, transects and shorelines on any model grid.

Cell coordinates and bed levels (m) and cell areas (m²) have shape (cell,).
"""

import numpy as np
from scipy import sparse
from scipy.spatial import Delaunay

_MAX_TRANSECTS = 200
_MAX_SAMPLES = 500


def estimate_seaward_direction(
    x: np.ndarray, y: np.ndarray, z: np.ndarray, area: np.ndarray
) -> float:
    """Return the downslope direction of a plane fitted to the bed `z`, in degrees from north."""
    weight = np.sqrt(area)
    basis = np.column_stack([x - x.mean(), y - y.mean(), np.ones_like(x)]) * weight[:, None]
    east, north, _ = np.linalg.lstsq(basis, z * weight)[0]
    return float(np.degrees(np.arctan2(-east, -north)) % 360)


def to_shore_frame(
    x: np.ndarray, y: np.ndarray, seaward_deg: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the alongshore and cross-shore distances of (`x`, `y`) from the grid's edges.

    Alongshore increases to the right when facing `seaward_deg`, and cross-shore landward.
    """
    sin, cos = np.sin(np.radians(seaward_deg)), np.cos(np.radians(seaward_deg))
    alongshore, cross_shore = x * cos - y * sin, -(x * sin + y * cos)
    return alongshore - alongshore.min(), cross_shore - cross_shore.min()


class Mesh:
    """A Delaunay triangulation of cell centres. `is_inside` masks triangles outside the grid."""

    def __init__(self, x: np.ndarray, y: np.ndarray, area: np.ndarray) -> None:
        self.delaunay = Delaunay(np.column_stack([x, y]))
        corners = (x + 1j * y)[self.delaunay.simplices]
        edges = corners[:, 1:] - corners[:, :1]
        triangle_area = np.abs((edges[:, 0].conjugate() * edges[:, 1]).imag) / 2
        self.is_inside = triangle_area < 2 * area[self.delaunay.simplices].max(axis=1)

    def build_interpolation(self, points: np.ndarray) -> sparse.csr_array:
        """Return the (point, cell) matrix that interpolates cell values linearly to `points`.

        `points` has shape (point, 2). The weights of points outside the mesh are NaN.
        """
        simplex = self.delaunay.find_simplex(points)
        transform = self.delaunay.transform[simplex]
        weights = np.einsum("nij,nj->ni", transform[:, :2], points - transform[:, 2])
        weights = np.column_stack([weights, 1 - weights.sum(axis=1)])
        weights[(simplex < 0) | ~self.is_inside[simplex]] = np.nan
        cells, row_starts = self.delaunay.simplices[simplex].ravel(), np.arange(len(points) + 1) * 3
        return sparse.csr_array(
            (weights.ravel(), cells, row_starts), (len(points), self.delaunay.npoints)
        )


class Transects:
    """Cross-shore transects about one cell apart. A 1D grid is a single transect."""

    def __init__(self, alongshore: np.ndarray, cross_shore: np.ndarray, area: np.ndarray) -> None:
        if not np.ptp(alongshore):
            self.alongshore, self.cross_shore = alongshore[:1], cross_shore
            self.matrix = sparse.eye_array(cross_shore.size, format="csr")
            return
        spacing = np.sqrt(np.quantile(area, 0.1))
        transect_count = int(np.clip(np.ptp(alongshore) / spacing, 1, _MAX_TRANSECTS))
        self.alongshore = (
            alongshore.min()
            + (np.arange(transect_count) + 0.5) * np.ptp(alongshore) / transect_count
        )
        sample_count = int(np.clip(2 * np.ptp(cross_shore) / spacing, 2, _MAX_SAMPLES))
        self.cross_shore = np.quantile(
            cross_shore, np.linspace(0, 1, sample_count)
        )  # dense where the cells are
        points = np.stack(np.meshgrid(self.alongshore, self.cross_shore, indexing="ij"), axis=-1)
        self.matrix = Mesh(alongshore, cross_shore, area).build_interpolation(points.reshape(-1, 2))

    def locate_shoreline(
        self, bed_levels: np.ndarray, level: float, surveyed: bool = False
    ) -> np.ndarray:
        """Find the most seaward point of each transect at which the bed reaches `level`.

        Args:
            bed_levels: In m, of shape (time, cell).
            level: In m.
            surveyed: Whether a transect without a crossing gives NaN instead of its end.

        Returns:
            Cross-shore positions in m, of shape (time, transect).
        """
        z = (self.matrix @ bed_levels.T).T.reshape(
            len(bed_levels), self.alongshore.size, self.cross_shore.size
        ) - level
        is_dry = z >= 0
        first = is_dry.argmax(axis=-1)
        after, before = (
            np.take_along_axis(z, index[..., None], -1)[..., 0]
            for index in (first, (first - 1).clip(0))
        )
        crosses = (before < 0) & (after >= 0)
        fraction = np.divide(after, after - before, out=np.zeros(after.shape), where=crosses)
        position = self.cross_shore[first] - fraction * np.diff(self.cross_shore, prepend=0)[first]
        if not surveyed:
            return np.where(is_dry.any(axis=-1), position, self.cross_shore[-1])
        # A data gap seaward of the crossing could hide the shoreline and select a lagoon's shore.
        is_valid = np.isfinite(z)
        valid_count = np.take_along_axis(is_valid.cumsum(axis=-1), first[..., None], -1)[..., 0]
        has_no_gap = valid_count == first - is_valid.argmax(axis=-1) + 1
        return np.where(crosses & has_no_gap, position, np.nan)
