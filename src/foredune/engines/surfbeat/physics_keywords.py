"""Map XBeach keywords to the solver's physics. Each is used, has no effect, or is rejected."""

from math import inf

from foredune.engines.surfbeat.directions import validate_lateral_boundaries
from foredune.engines.text import parse_number
from foredune.engines.xbeach.keywords import Keywords
from foredune.engines.xbeach.writer import KeywordValues, format_keywords
from foredune.errors import UserError, suggest_name
from foredune.solvers.surfbeat.boundary import SynthesisConfig
from foredune.solvers.surfbeat.physics import Physics

# keyword: (field of Physics, minimum, maximum)
NUMBERS = {
    "CFL": ("courant", 0.05, 1),
    "eps": ("dry_depth", 1e-4, 0.1),
    "eps_sd": ("expansion_threshold", 0, inf),
    "rho": ("water_density", 990, 1100),
    "gamma2": ("breaker_end_index", 0, 1),
    "gammax": ("max_height_over_depth", 0.4, 5),
    "alpha": ("dissipation_factor", 0, 5),
    "n": ("breaker_exponent", 1, 50),
    "fw": ("wave_friction", 0, 1),
    "beta": ("roller_slope", 0.01, 1),
    "breakerdelay": ("breaker_delay", 0, 3),
    "deltahmin": ("stokes_depth_factor", 0, 1),
    "maxcf": ("max_friction", 0, 1),
    "nuh": ("viscosity", 0, 1),
    "nuhfac": ("breaker_viscosity", 0, 1),
    "D50": ("d50", 5e-5, 2e-3),
    "D90": ("d90", 5e-5, 5e-3),
    "rhos": ("sediment_density", 1200, 5000),
    "por": ("porosity", 0.1, 0.7),
    "Tbfac": ("bore_interval_factor", 0.01, 10),
    "alfaD50": ("grain_size_exponent", 0, 3),
    "sedcal": ("transport_factor", 0, 10),
    "cmax": ("max_concentration", 0, 1),
    "tsfac": ("settling_factor", 0.001, 10),
    "dtlimTs": ("min_settling_steps", 0, 100),
    "facDc": ("diffusion_factor", 0, 5),
    "facsl": ("bed_slope_factor", 0, 5),
    "wetslp": ("wet_slope", 0.01, 2),
    "dryslp": ("dry_slope", 0.01, 5),
    "hswitch": ("wet_slope_depth", 0, 5),
    "nTrepavaltime": ("avalanching_periods", 0.1, 100),
}
SWITCHES = {
    "roller": "roller",
    "lwave": "wave_forces",
    "smag": "smagorinsky",
    "sedtrans": "transport",
    "sus": "suspended_load",
    "bed": "bed_load",
    "avalanching": "avalanching",
}


def _parse_accepted_values(text: str) -> dict[str, list[str]]:
    return {name: values.split("|") for name, values in (pair.split("=") for pair in text.split())}


# Accepted at these values only: any other enables a process that the solver lacks.
FIXED = _parse_accepted_values("""
    wavemodel=surfbeat|1 gridform=xbeach|0 ny=0 nz=1 ngd=1 g=9.81 depthscale=1 dtset=0
    swave=1 flow=1 advection=1 viscosity=1 nonh=0 nonhq3d=0 q3d=0 gwflow=0 ships=0 vegetation=0
    setbathy=0 cyclic=0 single_dir=0 rainfall=0 hotstart=0 windv=0 lat=0 ndischarge=0 ntdischarge=0
    wci=0 delta=0 rfb=0 rollergammax=1 swrunup=0 scheme=warmbeam|upwind_2 fwcutoff=1000
    nspectrumloc=1 wbcQvarreduce=1 wbcScaleEnergy=1 wbcRemoveStokes=1 highcomp=0 nonhspectrum=0
    front=abs_1d|abs_2d|0|1 ARC=1 freewave=0 tidetype=velocity paulrevere=land|0
    wbcversion=3 nspr=0 correctHm0=1 mincf=0 umin=0 secorder=0 maxfacg=10 nuhv=1
    sws=1 lws=1 lwt=0 turbadv=none bulk=0 z0=0.006 ucrcal=1 thetanum=1 sourcesink=0 lsgrad=0
    bdslpeffmag=roelvink_total bdslpeffini=none bdslpeffdir=none fallvelred=0 dilatancy=0
    bermslope=0 bermslopetransport=0 fixedavaltime=0 oldTsmin=0 oldhmin=0 oldhu=0
    shoaldelay=0 jetfac=0 bclwonly=0 hotstartflow=0 useXBeachGSettings=0
""")
# Without effect on a 1D surfbeat run that has the values above.
WITHOUT_EFFECT = """
    dy dtheta_s dtbc maxdtfac lateralwave wearth wind windth rhoa Cd hwci hwcimax BRfac betad
    reposeangle Tsmin hmin dzmax nd dzg dzg1 dzg2 dzg3 frac_dz nd_var split merge swtable wavint
    timings tunits projection rotate outputprecision remdryoutput rugdepth nrugdepth mpiboundary
""".split()  # noqa: SIM905
# Keywords of earlier versions, which XBeach 1.24 does not read.
OBSOLETE = ("tidelen", "carspan", "dico", "leftwave", "rightwave", "oldwbc")


def _read_friction(keywords: Keywords) -> dict[str, float]:
    laws = {name: name for name in ("manning", "chezy", "cf")}
    if "bedfriction" not in keywords:
        for old_name, law in (("C", "chezy"), ("cf", "cf")):
            if old_name in keywords:
                raise keywords.create_error(
                    old_name, f"write it as bedfriction = {law} and bedfriccoef."
                )
    match keywords.get_choice("bedfriction", laws, "manning"):
        case "manning":
            roughness = keywords.get_number("bedfriccoef", 0.02, 0, 0.2)
            return {"friction_factor": 9.81 * roughness**2}
        case "chezy":
            factor = 9.81 / keywords.get_number("bedfriccoef", 55, 5, 1000) ** 2
        case _:
            factor = keywords.get_number("bedfriccoef", 0.003, 0, 0.5)
    return {"friction_factor": factor, "friction_exponent": 0, "max_friction": inf}


def read_morfac(keywords: Keywords) -> float:
    """Return the morphological acceleration factor, or 0 if the bed is fixed."""
    morfac = keywords.get_number("morfac", 1, 0, 1000)
    if 0 < morfac < 1:
        raise keywords.create_error("morfac", "must be 0, or 1 or more.")
    is_bed_mobile = keywords.get_switch("morphology", True) and keywords.get_switch(
        "sedtrans", True
    )
    return morfac if is_bed_mobile else 0


def get_time_scale(keywords: Keywords) -> float:
    """Return the seconds of the input files per second of flow."""
    return max(read_morfac(keywords), 1) if keywords.get_switch("morfacopt", True) else 1


def read_physics(keywords: Keywords) -> Physics:
    shapes = {"vanthiel": False, "ruessink_vanrijn": True, "2": False, "1": True}
    ruessink_shape = keywords.get_choice("waveform", shapes, "vanthiel")
    default = Physics(bore_interval_factor=0.3) if ruessink_shape else Physics()
    values: dict[str, float | bool] = {}
    for name, (field, low, high) in NUMBERS.items():
        values[field] = keywords.get_number(name, getattr(default, field), low, high)
    for name, field in SWITCHES.items():
        values[field] = keywords.get_switch(name, getattr(default, field))
    values |= _read_friction(keywords)  # maxcf limits only the Manning formulation

    breakers = {"roelvink1": 1, "roelvink2": 3, "roelvink_daly": 4, "1": 1, "3": 3, "4": 4}
    breaker = keywords.get_choice("break", breakers, "roelvink_daly")
    forms = {"vanthiel_vanrijn": False, "soulsby_vanrijn": True, "2": False, "1": True}
    turbulences = {"bore_averaged": 2, "wave_averaged": 1, "none": 0, "2": 2, "1": 1, "0": 0}
    turbulence = keywords.get_choice("turb", turbulences, "bore_averaged")
    back_boundaries = {
        "abs_1d": True,
        "abs_2d": True,
        "wall": False,
        "2": True,
        "1": True,
        "0": False,
    }
    facua = keywords.get_number("facua", 0, 0, 1) if "facua" in keywords else None
    shields = keywords.get_number("smax", -1, -1, 10)
    has_tide_filter = keywords.get_choice("epsi", {"-1": True, "0": False}, "-1")
    cats = keywords.get_number("cats", default.tide_memory_periods, 1, 50)
    scale = get_time_scale(keywords)
    return Physics(**values)._replace(  # type: ignore[arg-type]
        breaker_hysteresis=breaker == 4,
        bore_dissipation=breaker != 1,
        breaker_index=keywords.get_number("gamma", 0.46 if breaker == 4 else 0.55, 0.1, 1.5),
        soulsby=keywords.get_choice("form", forms, "vanthiel_vanrijn"),
        ruessink_shape=ruessink_shape,
        turbulence=turbulence > 0,
        bore_averaged=turbulence == 2,
        skewness_factor=keywords.get_number("facSk", 0.15 if facua is None else facua, 0, 1),
        asymmetry_factor=keywords.get_number("facAs", 0.2 if facua is None else facua, 0, 1),
        max_shields=inf if shields < 0 else shields,
        absorbing_back=keywords.get_choice("back", back_boundaries, "abs_1d"),
        tide_memory_periods=cats if has_tide_filter else inf,
        morfac=read_morfac(keywords),
        morphology_start=keywords.get_number("morstart", 0) / scale,
        morphology_stop=keywords.get_number("morstop", inf) / scale,
    )


def read_synthesis(keywords: Keywords) -> SynthesisConfig:
    sector = keywords.get_number("thetamax", 90, -720, 720) - keywords.get_number(
        "thetamin", -90, -720, 720
    )
    keywords.get_switch("thetanaut", False)
    bin_count = round((sector % 360 or 360) / keywords.get_number("dtheta", 360, 0.1, 360))
    if not keywords.get_switch("snells", True) and bin_count <= 1:
        raise keywords.create_error(
            "snells", "not supported; surfbeat always refracts by Snell's law."
        )
    return SynthesisConfig(
        group_variation=keywords.get_number("wbcEvarreduce", 0.3, 0, 1),
        bound_waves=keywords.get_choice("order", {"1": False, "2": True}, "2"),
        max_group_ratio=keywords.get_number("nmax", 0.8, 0.5, 1),
        component_threshold=keywords.get_number("sprdthr", 0.08, 0.001, 0.9),
        period_threshold=keywords.get_number("trepfac", 0.01, 0, 0.9),
        mean_period_tm01=keywords.get_switch("Tm01switch", False),
        lowest_frequency=keywords.get_number("fcutoff", 0),
        ramp=keywords.get_number("taper", 100),
        directional=bin_count > 1,
    )


def validate_processes(keywords: Keywords) -> None:
    """Raise `UserError` for every keyword that enables a process which the solver lacks."""
    errors = []
    for name, accepted in FIXED.items():
        text = keywords.get_text(name, accepted[0]).lower()
        number = parse_number(text)
        if text not in accepted and (number is None or number not in map(parse_number, accepted)):
            cause = f"not supported; surfbeat has only {name} = {accepted[0]}."
            errors.append(str(keywords.create_error(name, cause)))
    if errors:
        raise UserError("\n".join(errors) + " Use XBeach for this.")


def describe_obsolete(keywords: Keywords) -> list[str]:
    names = [name for name in OBSOLETE if keywords.get_text(name, "")]
    return [f"XBeach 1.24 and surfbeat do not use {', '.join(names)}."] if names else []


def validate_all_read(keywords: Keywords) -> None:
    """Raise `UserError` for a keyword that no reader accessed. Call this after all readers."""
    without_effect = {name.lower() for name in WITHOUT_EFFECT}
    for name in keywords.list_unread_keywords():
        if name.lower() not in without_effect:
            known = [*keywords.accessed, *NUMBERS, "facAs", "facSk", "facua"]
            raise keywords.create_error(
                name, f"surfbeat does not support this keyword here.{suggest_name(name, known)}"
            )


def validate_without_case(values: KeywordValues, source: str) -> None:
    """Validate keyword `values` that will be added to many cases. Errors name `source`."""
    keywords = Keywords(format_keywords(values), source)
    validate_processes(keywords)
    read_physics(keywords)
    read_synthesis(keywords)
    validate_lateral_boundaries(keywords, [])
    keywords.get_switch("random", True)
    validate_all_read(keywords)
