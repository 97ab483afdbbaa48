"""Additional impact measures, one module each, which `impact_measures.load_measures` discovers.

A module defines `MEASURE`. This one adds the column `bed_lowering_m`:

    from foredune.coastal.impact_measures import ImpactMeasure

    MEASURE = ImpactMeasure(
        name="bed_lowering",
        unit="m",
        label="Largest bed lowering",
        compute=lambda response: (response.before - response.after).max(),
        value_range=(0, float("inf")),
    )
"""
