"""A panel for each combination of the axes that a picture leaves over."""

import math
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import SymLogNorm
from matplotlib.image import AxesImage
from numpy.typing import NDArray

from . import labels, style

AxesLike = Axes | NDArray[Any]

_MAX_COUNT = 60
_MAX_COLUMNS = 5
_ALWAYS_NAMED = ("algorithm", "alpha", "epsilon", "temperature", "seed")
_LEAST_INCHES = 3.2
_INCHES_PER_LETTER = 0.075


class Panels:
    """New axes, or the user's. On the user's figure, nothing outside those axes is touched."""

    def __init__(
        self,
        facets: Mapping[str, "pd.Index[Any]"],
        ax: AxesLike | None,
        size: tuple[float, float] = (6.4, 4.2),
        maps: bool = False,
    ) -> None:
        self.facets = facets
        self.shape = tuple(len(values) for values in facets.values())
        count = math.prod(self.shape)
        self.own_figure = ax is None
        check_count("panels", dict(zip(facets, self.shape, strict=True)))
        self.axes: list[Axes] = self._new(size, maps) if ax is None else list(np.ravel(ax))  # type: ignore[arg-type]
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

    def label(self, fixed: Mapping[str, object], caption: str, x: str = "", y: str = "") -> None:
        """Put what the panels have in common above them, and the rest above each."""
        shared = self.own_figure and len(self.axes) > 1
        figure = self.axes[0].figure
        single = {name: values[0] for name, values in self.facets.items() if len(values) == 1}
        known = {**fixed, **single}
        common = {name: known[name] for name in (*_ALWAYS_NAMED, *single) if name in known}
        for ax, place in self:
            own = {name: self.facets[name][i] for name, i in place.items() if name not in single}
            lines = [labels.setting(own)] if shared else [labels.setting(common | own), caption]
            ax.set_title(_wrapped(lines, ax.bbox.width / figure.dpi), size=10)
            if not shared:
                ax.set(xlabel=x, ylabel=y)
        if shared:
            lines = [labels.setting(common), caption]
            figure.suptitle(_wrapped(lines, 0.9 * figure.bbox.width / figure.dpi), size=11)
            if x:
                figure.supxlabel(x, size=10)
                figure.supylabel(y, size=10)

    def legend(self) -> None:
        """Give one key for all the panels."""
        entries = {
            str(artist.get_label()).strip(): artist
            for ax in self.axes
            for artist in ax.get_legend_handles_labels()[0]
        }
        if not entries:
            return
        # Lines of data come first, whichever panel met a note first.
        texts = sorted(entries, key=lambda text: entries[text].get_gid() == "note")
        handles = [entries[text] for text in texts]
        figure = self.axes[0].get_figure(root=True)
        if figure is None or not self.own_figure:
            self.axes[0].legend(handles, texts, fontsize=8, ncols=math.ceil(len(texts) / 10))
            return
        width, height = figure.get_size_inches()
        columns = math.ceil(len(texts) / max(height * 4.8, 1))
        texts = [_wrapped([text], 2.2) for text in texts]
        key = figure.legend(
            handles, texts, loc="outside right center", fontsize=9, ncols=columns, frameon=False
        )
        figure.set_figwidth(width + key.get_window_extent().width / figure.dpi)

    def colour_bar(self, image: AxesImage, label: str) -> None:
        bar = self.axes[0].figure.colorbar(image, ax=self.axes, label=label, pad=0.02)
        if isinstance(image.norm, SymLogNorm):
            style.plain_log_ticks(bar.ax.yaxis, image.norm.linthresh, *bar.ax.get_ylim())

    def returned(self) -> AxesLike:
        """One axes, or an array of them with a dimension for each facet."""
        return self.axes[0] if len(self.axes) == 1 else np.array(self.axes).reshape(self.shape)

    def _new(self, size: tuple[float, float], maps: bool) -> list[Axes]:
        count = math.prod(self.shape)
        lengths = [length for length in self.shape if length > 1]
        # A row holds the last facet if it can, and is wrapped evenly if not.
        across = lengths[-1] if lengths else 1
        columns = math.ceil(across / math.ceil(across / _MAX_COLUMNS))
        if count > 6 * columns:
            columns = math.ceil(math.sqrt(count))
        rows = math.ceil(count / columns)
        shrink = 1 if count == 1 else 0.65 if max(rows, columns) <= 3 else 0.5
        shrink = min(1, max(shrink, _LEAST_INCHES / size[0]))
        _, grid = plt.subplots(
            rows,
            columns,
            sharex=not maps,
            sharey=not maps,
            squeeze=False,
            layout="compressed" if maps else "constrained",
            figsize=(columns * size[0] * shrink + 0.3, rows * (size[1] * shrink + 0.2) + 0.5),
        )
        axes = list(grid.flat)
        for spare in range(count, len(axes)):
            axes[spare].remove()
            axes[spare - columns].xaxis.set_tick_params(labelbottom=True)
        return axes[:count]


def check_count(things: str, sizes: Mapping[str, int]) -> None:
    if (count := math.prod(sizes.values())) > _MAX_COUNT:
        values = " by ".join(f"{size:,} values of {name}" for name, size in sizes.items())
        raise ValueError(
            f"{values} make {count:,} {things}, and a picture holds at most {_MAX_COUNT}; "
            "select fewer"
        )


def _wrapped(lines: list[str], inches: float) -> str:
    width = max(20, round(inches / _INCHES_PER_LETTER))
    return "\n".join(textwrap.fill(line, width) for line in lines if line)
