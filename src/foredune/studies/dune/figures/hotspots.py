"""Figures of the alongshore distribution of impact and risk."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from foredune.coastal.impact_measures import OVERWASH_REGIMES
from foredune.reporting.figures import BLUE, GREY, RED, YELLOW, ReportFigure, create_figure
from foredune.reporting.panels import add_shared_legend
from foredune.studies.dune.figures.style import LABELS, scatter_by_regime

_LABELLED_COUNT = 5
_LOSS = "loss_above_toe_m3_per_m"


def plot_hotspots(ranked: pd.DataFrame) -> Figure:
    figure, (top, bottom) = create_figure(2, 1, height=6, sharex=True)
    rows = ranked.sort_values("place").assign(percent=100 * ranked.dune_lost_share)
    upper = rows.loss_above_toe_upper_m3_per_m
    top.vlines(
        rows.place,
        rows[f"median_{_LOSS}"],
        upper,
        color=GREY,
        label="median case to upper bound",
        zorder=0,
    )
    scatter_by_regime(top, rows, "place", _LOSS)
    top.set(ylabel=f"{LABELS[_LOSS]}, worst case", ylim=(0, None))
    bottom.plot(rows.place, rows.percent, ".", color=BLUE, label="fraction of the dune lost")
    bottom.plot(
        rows.place,
        100 * rows.overwash_probability,
        "x",
        color=RED,
        ms=3,
        label="probability of overwash",
    )
    for marked_rows, marker, label in (
        (rows[rows.outside_training_range], "v", "flagged"),
        (rows[rows.regime.isna()], "X", "no prediction"),
    ):
        if len(marked_rows):
            bottom.plot(
                marked_rows.place,
                np.full(len(marked_rows), 107),
                marker,
                color="black",
                ms=3,
                label=label,
            )
    bottom.set(
        xlabel="Profile, in order of name", ylabel="%", ylim=(-3, 112), yticks=range(0, 101, 25)
    )
    for axes in (top, bottom):
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5)
    worst = ranked.dropna(subset="rank").head(_LABELLED_COUNT)
    figure.suptitle(
        "Worst: " + ", ".join(f"{row.profile_id} (no. {row.place})" for row in worst.itertuples()),
        fontsize=9,
        wrap=True,
    )
    return figure


def plot_risk(table: pd.DataFrame, period: float) -> ReportFigure:
    figure, panels = create_figure(2, 2, height=6.4, width_ratios=[1.7, 1])
    rises, position = table.sea_level_rise_m.unique(), pd.factorize(table.profile_id)[0] + 1
    colours = dict(
        zip(np.unique(rises[[0, len(rises) // 2, -1]]), (BLUE, YELLOW, RED), strict=False)
    )
    at_period = table.assign(place=position)[table.return_period_years == period]
    today = at_period[at_period.sea_level_rise_m == 0].sort_values("rank")
    median_profile = today.profile_id.iloc[len(today) // 2]
    for rise, colour in colours.items():
        style: dict = {"color": colour, "label": f"sea level + {rise:g} m"}
        rows, scenario = (
            at_period[at_period.sea_level_rise_m == rise],
            table[table.sea_level_rise_m == rise],
        )
        panels[0].plot(rows.place, rows[_LOSS], linewidth=0.7, **style)
        panels[2].plot(
            rows.place, 1 / rows.overwash_per_year.clip(1e-4), ".", markersize=3, **style
        )
        profile_rows = scenario[scenario.profile_id == median_profile]
        band = (
            profile_rows.loss_above_toe_lower_m3_per_m,
            profile_rows.loss_above_toe_upper_m3_per_m,
        )
        panels[1].fill_between(
            profile_rows.return_period_years, *band, color=colour, alpha=0.2, linewidth=0
        )
        panels[1].plot(
            profile_rows.return_period_years, profile_rows[_LOSS], "o-", markersize=3, **style
        )
        overwashed = scenario.regime.isin(OVERWASH_REGIMES).groupby(scenario.return_period_years)
        panels[3].plot(100 * overwashed.mean(), "o-", markersize=3, **style)
    panels[0].set(ylabel=LABELS[_LOSS], title=f"Once in {period:g} years", ylim=(0, None))
    panels[1].set(ylabel=LABELS[_LOSS], title=str(median_profile), ylim=(0, None))
    panels[2].set(ylabel="Years between overwash (up to 10,000)", yscale="log")
    panels[3].set(ylabel="Profiles overwashed (%)", ylim=(-2, 102))
    extrapolated_periods = table.return_period_years[table.beyond_record | table.beyond_caps]
    for left, right in zip(panels[::2], panels[1::2], strict=True):
        left.set_xlabel("Profile, in order of name")
        right.set(xlabel="Return period (years)", xscale="log")
        if len(extrapolated_periods):
            right.axvspan(
                extrapolated_periods.min(),
                extrapolated_periods.max(),
                color=GREY,
                alpha=0.25,
                linewidth=0,
                zorder=0,
            )
    add_shared_legend(figure, panels)
    caption = (
        "Risk along the coast, and for the profile of middle rank with its 90 % bands. Grey "
        "periods lie beyond three record lengths, or beyond the caps on the storms."
    )
    return ReportFigure("risk", caption, figure)
