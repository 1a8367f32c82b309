"""A panel for each combination of the axes that a picture leaves over, which are its facets."""

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import SymLogNorm
from matplotlib.gridspec import GridSpec, SubplotSpec
from matplotlib.image import AxesImage
from numpy.typing import NDArray

from ..plan.settings import IN_TITLES
from ..statistics.origin import CLOCKS, ENV
from ..statistics.runs import Labels
from . import labels, style

AxesLike = Axes | NDArray[Any]

_MAX_COUNT = 60
_MAX_COLUMNS = 5
_MAX_STACKED = 4
_LEAST_PANEL = np.array([15, 12])  # Its width and height with their labels, in font sizes.
_SHARED_WORDS = 7.2  # The height of a title and a legend that panels share, in font sizes.
_MAP_WORDS = 4  # The height of the title and the caption of a map, in font sizes.


class Panels:
    """New axes, or the user's. On the user's figure, nothing outside those axes is touched.

    A new figure has Matplotlib's usual size, and grows if its panels would be too small. A few
    panels that are too wide to share a row, as in a paper's column, lie one above the other.
    `map_shape` is the rows and columns of a grid world, whose panels keep those proportions. Others
    need `height` times the usual least.
    """

    def __init__(
        self,
        facets: Mapping[str, Labels],
        ax: AxesLike | None,
        map_shape: tuple[int, int] | None = None,
        share: bool = True,
        height: float = 1,
    ) -> None:
        self.facets = facets
        self.shape = tuple(len(values) for values in facets.values())
        count = math.prod(self.shape)
        self.own_figure, self._least = ax is None, _LEAST_PANEL * (1, height)
        self.one_scale = ENV not in facets  # Each problem has rewards of its own size.
        check_count("panels", dict(zip(facets, self.shape, strict=True)))
        self.axes: list[Axes] = self._new(map_shape, share) if ax is None else list(np.ravel(ax))  # type: ignore[arg-type]
        if not all(isinstance(each, Axes) for each in self.axes):
            raise TypeError(f"ax must be Matplotlib axes, not {ax!r:.80}")
        if len(self.axes) != count:
            raise ValueError(
                f"ax holds {len(self.axes)} axes, and the picture has {count} panels"
                + (f", for {' and '.join(facets)}" if facets else "")
            )

    def __iter__(self) -> Iterator[tuple[Axes, dict[str, int]]]:
        """Yield each panel with its position along every facet."""
        for ax, place in zip(self.axes, np.ndindex(self.shape), strict=True):
            yield ax, dict(zip(self.facets, place, strict=True))

    def label(
        self, fixed: Mapping[str, object], remarks: Sequence[str], x: str = "", y: str = ""
    ) -> None:
        """Put what the panels have in common above them, and the rest above each."""
        shared = self.own_figure and len(self.axes) > 1
        figure = self.axes[0].figure
        single = {name: values[0] for name, values in self.facets.items() if len(values) == 1}
        known = {**fixed, **single}
        timed = CLOCKS if not x else ()  # A picture of one moment says which.
        common = {
            name: known[name]
            for name in (ENV, *IN_TITLES, "seed", *timed, *single)
            if name in known
        }
        one_row = len({ax.bbox.y0 for ax in self.axes}) == 1
        look: dict[str, Any] = {"size": labels.SMALL, "wrap": True}
        for ax, place in self:
            own = {name: self.facets[name][i] for name, i in place.items() if name not in single}
            parts = [labels.setting(own)] if shared else [labels.setting(common | own), *remarks]
            ax.set_title(_title(parts, 1.1 * labels.inches_across(ax)), pad=4, **look)
            # Panels that share their scales label them only along the figure's edge.
            if not shared or ax.xaxis.get_tick_params()["labelbottom"]:
                ax.set_xlabel(x)
            if not shared or (one_row and ax is self.axes[0]):
                ax.set_ylabel(y)
        if shared:
            width = figure.bbox.width / figure.dpi
            figure.suptitle(_title([labels.setting(common), *remarks], width), **look)
            if y and not one_row:
                figure.supylabel(y.replace("\n", " "), size="medium")

    def colour_bar(self, image: AxesImage, label: str) -> None:
        """Put a bar beside the panels that share the colour scale of `image`."""
        coloured = [ax for ax in self.axes if ax.images and ax.images[0].norm is image.norm]
        # `tight_layout` copes with the bar of one axes, but not with that of a list of one.
        beside = coloured[0] if len(coloured) == 1 else coloured
        rows = len({ax.bbox.y0 for ax in coloured})
        bar = self.axes[0].figure.colorbar(
            image, ax=beside, label=label, pad=0.02, aspect=20 * rows
        )
        bar.ax.tick_params(labelsize=labels.SMALL)
        if isinstance(image.norm, SymLogNorm):
            style.plain_log_ticks(bar.ax.yaxis, image.norm.linthresh, *bar.ax.get_ylim())

    def returned(self) -> AxesLike:
        """One axes, or an array of them with a dimension for each facet."""
        return self.axes[0] if len(self.axes) == 1 else np.array(self.axes).reshape(self.shape)

    def _new(self, map_shape: tuple[int, int] | None, share: bool) -> list[Axes]:
        count = math.prod(self.shape)
        usual_width, usual_height = plt.rcParams["figure.figsize"]
        least_width, least_height = self._least * plt.rcParams["font.size"] / 72
        is_wide_map = map_shape is not None and map_shape[1] >= 2 * map_shape[0]
        stacked = count <= _MAX_STACKED and (usual_width < 2 * least_width or is_wide_map)
        rows, columns = (count, 1) if stacked else self._arrangement()
        width, height = usual_width, usual_height
        if count > 1:
            margin = _SHARED_WORDS * plt.rcParams["font.size"] / 72
            width = max(width, columns * max(usual_width / 2, least_width))
            height = max(0.75 * height, rows * max(height / 2, least_height), least_height + margin)
        if map_shape is not None:
            map_width = 0.85 * width / columns  # The colour bar takes the rest.
            map_height = min(map_width * map_shape[0] / map_shape[1], 1.2 * height / rows)
            words = _MAP_WORDS * plt.rcParams["font.size"] / 72
            height = rows * (map_height + words) + 0.2 * (count > 1)
        _, grid = plt.subplots(
            rows,
            columns,
            sharex=share,
            sharey=share and self.one_scale,
            squeeze=False,
            layout="constrained" if map_shape is None else "compressed",
            figsize=(width, height),
        )
        axes = list(grid.flat)
        for spare in range(count, len(axes)):
            axes[spare].remove()
            axes[spare - columns].xaxis.set_tick_params(labelbottom=True)
        return axes[:count]

    def _arrangement(self) -> tuple[int, int]:
        """Give rows and columns. A row holds the last facet if it can, and wraps evenly if not."""
        count = math.prod(self.shape)
        across = next((length for length in self.shape[::-1] if length > 1), 1)
        columns = math.ceil(across / math.ceil(across / _MAX_COLUMNS))
        if count > 6 * columns:  # That would be a tall strip.
            columns = math.ceil(math.sqrt(count))
        return math.ceil(count / columns), columns


def check_count(things: str, sizes: Mapping[str, int]) -> None:
    if (count := math.prod(sizes.values())) > _MAX_COUNT:
        values = " by ".join(f"{size:,} values of {name}" for name, size in sizes.items())
        raise ValueError(
            f"{values} make {count:,} {things}, and a picture holds at most {_MAX_COUNT}; "
            "select fewer" + (f", or average them with pool={ENV!r}" if ENV in sizes else "")
        )


def vacate_bottom(ax: Axes, share: float) -> SubplotSpec:
    """Shrink `ax` upwards in a way that layouts respect, and give the place that it leaves."""
    left, bottom, right, top = ax.get_position().extents
    own_place = GridSpec(1, 1, ax.get_figure(root=True), left, bottom, right, top)[0]
    whole = ax.get_subplotspec() or own_place
    parts = whole.subgridspec(2, 1, height_ratios=(1 - share, share), hspace=0.1)
    ax.set_subplotspec(parts[0])
    return parts[1]


def _title(parts: Sequence[str], inches: float) -> str:
    """Join `parts` on as few lines as fit, breaking between them rather than within one."""
    room = max(20, labels.letters_in(inches))
    lines: list[str] = []
    for part in filter(None, parts):
        if lines and len(lines[-1]) + 2 + len(part) <= room:
            lines[-1] += f"; {part}"
        else:
            lines += textwrap.wrap(part, room)
    return "\n".join(lines)
