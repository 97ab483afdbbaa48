"""Shorten a Delft3D model for `foredune check`, with every time that depends on its stop time."""

import re
from datetime import timedelta

from foredune.engines.delft3d.input_file import KeywordAddress
from foredune.engines.delft3d.inputs import MAP_INTERVAL, Delft3DInputs, get_mdf_address
from foredune.engines.text import BYTE_ENCODING, decode_for_editing, format_number

_STEP_COUNT = 10
# The quantity, start time and stop time of an analysis in a Fourier file.
_FOURIER_PERIOD = re.compile(r"^([ \t]*[A-Za-z]\S*)(?:[ \t]+[-+.\d]\S*){2}", re.MULTILINE)


def shorten_flow_run(inputs: Delft3DInputs, max_span_s: float) -> tuple[float, dict[str, bytes]]:
    """Return the duration of a short run of FLOW in seconds of flow, and the files that change.

    FLOW aborts if the smoothing time `Tlfsmo` exceeds the run. The run is extended past it, so
    that the boundaries ramp up as in a full run, unless it would then exceed `max_span_s`. In that
    case `Tlfsmo` is reduced.
    """
    start_s, step_s = inputs.get_seconds("Tstart"), inputs.get_seconds("Dt")
    full_span_s = inputs.get_seconds("Tstop") - start_s
    coupling_s = inputs.get_output_schedule_s("Flpp")[1] if inputs.wave_name else 0
    span_s = coupling_s or _STEP_COUNT * step_s
    smoothing_s = (inputs.master.get_value(get_mdf_address("Tlfsmo")) or 0) * inputs.unit_s
    # Strictly longer than Tlfsmo, since FLOW compares the two without a tolerance.
    smoothed_span_s = (int(smoothing_s / span_s + 1e-6) + 1) * span_s
    span_s = min(smoothed_span_s if smoothed_span_s <= max_span_s else span_s, full_span_s)

    def format_times(*times_s: float) -> str:
        return " ".join(format_number(time_s / inputs.unit_s) for time_s in times_s)

    stop_s = start_s + span_s
    changes = dict.fromkeys(["Flmap", "Flhis"], format_times(start_s, span_s, stop_s))
    changes["Tstop"] = format_times(stop_s)
    if inputs.wave_name:
        changes["Flpp"] = format_times(start_s, coupling_s or span_s, stop_s)
    if span_s < smoothed_span_s and span_s < full_span_s and smoothing_s <= full_span_s:
        changes["Tlfsmo"] = format_times(span_s - step_s)
    master = inputs.master.remove_entry(get_mdf_address("Prmap"))  # a time after Tstop is an error
    texts = {
        inputs.master_name: master.edit_values(
            {get_mdf_address(keyword): value for keyword, value in changes.items()}
        )
    }
    if (name := inputs.resolve_name(master.get_text(get_mdf_address("Filfou")))) in inputs.files:
        texts[name] = _FOURIER_PERIOD.sub(
            rf"\1 {format_times(start_s, stop_s)}", decode_for_editing(inputs.files[name])
        )
    return span_s, {name: text.encode(BYTE_ENCODING) for name, text in texts.items()}


def shorten_fm_run(inputs: Delft3DInputs) -> tuple[float, dict[str, bytes]]:
    """Return the duration of a short run of FM in seconds of flow, and the files that change."""
    span_s = _STEP_COUNT * inputs.master.get_number(KeywordAddress("time", "DtUser"), 300)
    stop_s = inputs.get_seconds("Tstart") + span_s
    window = " 0" * (len(inputs.master.get_words(MAP_INTERVAL)[:3]) - 1)
    changes = {
        inputs.get_time_address("Tstop"): format_number(stop_s / inputs.unit_s),
        MAP_INTERVAL: format_number(span_s) + window,
    }
    if override := inputs.get_date_override("Tstop"):
        changes[override] = f"{inputs.reference_date + timedelta(seconds=stop_s):%Y%m%d%H%M%S}"
    return span_s, {inputs.master_name: inputs.master.edit_values(changes).encode(BYTE_ENCODING)}
