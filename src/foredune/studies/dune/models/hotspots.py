"""Rank profiles by storm impact. DEV is not used, since it is zero for a submerged dune."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from foredune.coastal.impact_measures import REGIMES
from foredune.studies.dune.models.shape_networks import MEASURES

_AGGREGATIONS = {
    "dev_m3_per_m": "max",
    "loss_above_toe_m3_per_m": "max",
    "loss_above_toe_upper_m3_per_m": "max",
    "retreat_m": "max",
    "crest_lowering_m": "max",
    "regime": "max",
    "overwash_probability": "mean",
}


def sort_by_severity(
    regime: pd.Series, overwash_probability: ArrayLike, lost_fraction: ArrayLike
) -> np.ndarray:
    """Return indices, worst first: by regime, then by `overwash_probability` + `lost_fraction`."""
    regime_index = pd.Categorical(regime, REGIMES).codes
    return np.lexsort([-np.add(np.asarray(overwash_probability), lost_fraction), -regime_index])


def join_engine_results(cases: pd.DataFrame, engine_results: pd.DataFrame) -> pd.DataFrame:
    indexed = (
        engine_results.set_index(["profile_id", "storm"])
        .drop(columns="failure")
        .add_prefix("engine_")
    )
    aligned = indexed.reindex(pd.MultiIndex.from_frame(cases[["profile_id", "storm"]].astype(str)))
    return cases.join(aligned.set_axis(cases.index))


def _apply_engine_results(cases: pd.DataFrame) -> pd.DataFrame:
    """Replace the predictions of the cases that the engine has run with its results."""
    if "engine_regime" not in cases:
        return cases
    merged = {
        name: cases[f"engine_{name}"].fillna(cases[name]).astype(cases[name].dtype)
        for name in [*MEASURES, "regime"]
    }
    probability = cases.overwash_probability.mask(
        cases.engine_regime.notna(), 1.0 * (merged["regime"] >= "overwash")
    )
    return cases.assign(**merged, overwash_probability=probability)


def rank_hotspots(cases: pd.DataFrame, profiles: pd.DataFrame) -> pd.DataFrame:
    """Aggregate `cases` to one row per profile, worst first. Unusable profiles precede them."""
    usable = _apply_engine_results(cases).dropna(subset="regime")
    by_profile = usable.groupby("profile_id", observed=True)
    by_severity = usable.sort_values(["regime", "loss_above_toe_m3_per_m"], kind="stable")
    flagged = usable[usable.outside_training_range != ""]
    table = profiles.set_index("profile_id").join(by_profile.agg(_AGGREGATIONS))
    table["median_loss_above_toe_m3_per_m"] = by_profile.loss_above_toe_m3_per_m.median()
    table["dune_lost_share"] = (table.loss_above_toe_m3_per_m / table.dune_volume_m3_per_m).clip(
        0, 1
    )
    table["worst_storm"] = by_severity.groupby("profile_id", observed=True).storm.last()
    table["outside_training_range"] = table.index.isin(flagged.profile_id)
    table["place"] = np.arange(1, len(table) + 1)
    predicted = table[table.regime.notna()]
    predicted = predicted.iloc[
        sort_by_severity(
            predicted.regime, predicted.overwash_probability, predicted.dune_lost_share
        )
    ]
    ranked = pd.concat(
        [table[table.regime.isna()], predicted.assign(rank=range(1, len(predicted) + 1))]
    )
    leading_columns = ["rank", "regime", "overwash_probability", "dune_lost_share"]
    trailing_columns = ["median_loss_above_toe_m3_per_m", "worst_storm", "outside_training_range"]
    columns = [
        *leading_columns,
        *_AGGREGATIONS,
        *trailing_columns,
        "place",
        "lon_deg",
        "lat_deg",
        "note",
    ]
    return ranked[list(dict.fromkeys(columns))].rename_axis("profile_id").reset_index()


def select_rerun_cases(
    cases: pd.DataFrame, profiles: pd.DataFrame, profile_count: int
) -> set[tuple[str, str]]:
    """Return the worst storm of the `profile_count` worst profiles, and of each flagged profile.

    For a flagged profile, only its flagged storms count.
    """
    flagged = cases[cases.outside_training_range != ""]
    rankings = [
        rank_hotspots(subset, profiles).dropna(subset="rank") for subset in (cases, flagged)
    ]
    selected = pd.concat([rankings[0].head(profile_count), rankings[1]])
    return set(zip(selected.profile_id, selected.worst_storm, strict=True))
