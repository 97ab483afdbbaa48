"""Locate parameters in a model's files, and detect values that Delft3D would ignore or alter."""

import re
from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from foredune.engines.delft3d.input_file import KeywordAddress
from foredune.engines.delft3d.inputs import Delft3DInputs, get_mdf_address, get_mor_address
from foredune.engines.text import BYTE_ENCODING, format_number
from foredune.errors import UserError, suggest_name


class KeywordLocation(NamedTuple):
    file: str
    address: KeywordAddress


class NamedParameter(NamedTuple):
    file: str  # master, mor or sed
    names: tuple[str, ...]
    echo: str | None = None  # its label in tri-diag
    mdu_address: KeywordAddress | None = None


NAMED_PARAMETERS = {
    "chezy": NamedParameter(
        "master", ("Ccofu", "Ccofv"), None, KeywordAddress("physics", "UnifFrictCoef")
    ),
    "viscosity": NamedParameter("master", ("Vicouv",), None, KeywordAddress("physics", "Vicouv")),
    "diffusivity": NamedParameter("master", ("Dicouv",), None, KeywordAddress("physics", "Dicouv")),
    "gamma": NamedParameter("master", ("Gamdis",), "Gamdis"),
    "gamma_max": NamedParameter(
        "master", ("Gammax",), "Gammax specified by user to be", KeywordAddress("waves", "Gammax")
    ),
    "alpha_rol": NamedParameter("master", ("Alfaro",), "Alpharol"),
    "beta_rol": NamedParameter("master", ("Betaro",), "Betarol"),
    "f_sus": NamedParameter("mor", ("Sus",), "Suspended sed. multiplication factor"),
    "f_bed": NamedParameter("mor", ("Bed",), "Bed load transp. multiplication factor"),
    "f_sus_w": NamedParameter("mor", ("SusW",), "wave-rel. susp.sed.transp.fact.(SUSW)"),
    "f_bed_w": NamedParameter("mor", ("BedW",), "wave-rel. bed-ld.sed.transp.fact.(BEDW)"),
    "d50": NamedParameter("sed", ("SedDia",), "SedD50"),
    "fac_dss": NamedParameter("sed", ("FacDSS",), "FACDSS"),
    "alpha_bs": NamedParameter("mor", ("AlfaBs",), "ALFABS"),
    "alpha_bn": NamedParameter("mor", ("AlfaBn",), "ALFABN"),
    "theta_sd": NamedParameter("mor", ("ThetSD",), "Uniform dry cell erosion fact(THETSD)"),
}
_NAMES_BY_KEYWORD = {
    word.lower(): name for name, parameter in NAMED_PARAMETERS.items() for word in parameter.names
}
_NAMES_BY_KEYWORD["sedd50"] = "d50"
_ANY_KEYWORD = re.compile(r"(.+):(?:([^\[/]+)(?:\[([1-9]\d*)\])?/)?(\w+)")
_MAY_BE_ZERO = ("viscosity", "diffusivity", "f_", "alpha_b", "theta_sd")


def _find_sand_fraction(inputs: Delft3DInputs, keyword: str) -> int:
    sed = inputs.sed
    sand_indices = [
        index
        for index in range(sed.count_sections("Sediment"))
        if sed.get_text(KeywordAddress("Sediment", "SedTyp", index)).lower() != "mud"
    ]
    if len(sand_indices) != 1:
        raise sed.create_error(
            KeywordAddress("", keyword),
            f"the model has {len(sand_indices)} sand fractions. Name one, as in "
            f"'{inputs.sed_name}:Sediment[1]/{keyword}'.",
        )
    return sand_indices[0]


def _locate_named_parameter(inputs: Delft3DInputs, name: str) -> list[KeywordLocation]:
    parameter = NAMED_PARAMETERS[name]
    if parameter.file == "mor":
        return [KeywordLocation(inputs.mor_name, get_mor_address(parameter.names[0]))]
    if parameter.file == "sed":
        address = KeywordAddress(
            "Sediment", parameter.names[0], _find_sand_fraction(inputs, parameter.names[0])
        )
        if name == "d50" and (override := address._replace(keyword="SedD50")) in inputs.sed:
            address = override
        return [KeywordLocation(inputs.sed_name, address)]
    if not inputs.is_fm:
        return [
            KeywordLocation(inputs.master_name, get_mdf_address(word)) for word in parameter.names
        ]
    if parameter.mdu_address is None:
        raise inputs.master.create_error(get_mdf_address(name), "Delft3D FM has no such parameter.")
    return [KeywordLocation(inputs.master_name, parameter.mdu_address)]


def _locate_keyword(
    inputs: Delft3DInputs, name: str, section: str, repeat: str, keyword: str
) -> KeywordLocation:
    """The keyword must exist in the file, since Delft3D silently ignores a misspelt one."""
    name = next(
        (file_name for file_name in inputs.files if file_name.lower() == name.lower()), name
    )
    file = inputs.get_file(name)
    used_files = [inputs.master_name, inputs.mor_name, inputs.sed_name, inputs.wave_name]
    is_model_input = re.search(r"(?i)\.(mdf|mdu|mor|sed)$", name) or (
        name.lower().endswith(".mdw") and not inputs.is_fm
    )
    if is_model_input and name not in used_files:
        raise file.create_error(get_mdf_address(keyword), "the model does not read this file.")
    matches = [
        KeywordAddress(entry_section, keyword, index)
        for entry_section, entry_keyword, index in file.entries
        if entry_keyword == keyword.lower()
        and section.lower() in ("", entry_section)
        and repeat in ("", str(index + 1))
        and not (file.is_mdf and entry_section)
    ]
    if not matches:
        words = [entry.match[1] for entry in file.entries.values()]
        raise file.create_error(
            KeywordAddress("?", keyword), f"is not in this file.{suggest_name(keyword, words)}"
        )
    if len(matches) > 1:
        example = f"{name}:{matches[0].section}[{matches[0].repeat + 1}]/{keyword}"
        raise file.create_error(
            matches[0], f"occurs {len(matches)} times. Name one, as in '{example}'."
        )
    if not file.is_aligned(matches[0]) and keyword.lower() not in _NAMES_BY_KEYWORD:
        raise file.create_error(
            matches[0], "its = must be in the same column as on the first line."
        )
    return KeywordLocation(name, matches[0])


def locate_parameter(inputs: Delft3DInputs, name: str) -> list[KeywordLocation]:
    """Return the keywords that the parameter `name` sets.

    `name` is one of `NAMED_PARAMETERS`, its Delft3D keyword, or `FILE:[Section[N]/]Keyword`.
    """
    if (parameter_name := _NAMES_BY_KEYWORD.get(name.lower(), name.lower())) in NAMED_PARAMETERS:
        return _locate_named_parameter(inputs, parameter_name)
    if parts := _ANY_KEYWORD.fullmatch(name):
        return [_locate_keyword(inputs, *parts.groups(""))]
    raise UserError(
        f"{inputs.case}: '{name}' is neither one of the 16 named parameters nor written as "
        f"FILE:Keyword.{suggest_name(name, NAMED_PARAMETERS)}"
    )


def get_parameter_name(inputs: Delft3DInputs, location: KeywordLocation) -> str | None:
    """Return the key of `NAMED_PARAMETERS` whose keyword is at `location`, or None."""
    keyword = location.address.keyword.lower()
    name = "chezy" if keyword == "uniffrictcoef" else _NAMES_BY_KEYWORD.get(keyword)
    return (
        name
        if name and location.file == getattr(inputs, f"{NAMED_PARAMETERS[name].file}_name")
        else None
    )


def _explain_ignored(
    inputs: Delft3DInputs, name: str, address: KeywordAddress, is_named: bool
) -> str | None:
    master, mor, sed = inputs.master, inputs.mor, inputs.sed
    if name == "chezy" and is_named:
        law = (
            KeywordAddress("physics", "UnifFrictType")
            if inputs.is_fm
            else get_mdf_address("Roumet")
        )
        if master.get_text(law).upper() != ("0" if inputs.is_fm else "C"):
            return f"{law.keyword} does not select Chezy friction"
    slope = mor.get_number(get_mor_address("ISlope"), 2)
    iopsus_addresses = (
        KeywordAddress("SedimentOverall", "IopSus"),
        address._replace(keyword="IopSus"),
    )
    trachytopes = (
        KeywordAddress("trachytopes", "TrtRou") if inputs.is_fm else get_mdf_address("Trtrou")
    )
    expected_section = {"mor": "morphology", "sed": "sediment"}.get(NAMED_PARAMETERS[name].file)
    reasons = {
        "Filrgh names a roughness file": name == "chezy"
        and master.get_text(get_mdf_address("Filrgh")),
        "Trtrou computes the roughness": name == "chezy" and master.is_on(trachytopes),
        "Filedy names a file": name in ("viscosity", "diffusivity")
        and master.get_text(get_mdf_address("Filedy")),
        "the roller model is off (Roller = #Y#)": name in ("gamma", "alpha_rol", "beta_rol")
        and not master.is_on(get_mdf_address("Roller")),
        "the model has no waves": name in ("gamma_max", "f_sus_w", "f_bed_w")
        and not inputs.has_waves,
        "SedD50 overrides it": address.keyword.lower() == "seddia"
        and address._replace(keyword="SedD50") in sed,
        "IopSus = 1 computes the suspended grain size": name == "fac_dss"
        and any(sed.get_value(iopsus) == 1 for iopsus in iopsus_addresses),
        f"ISlope is {slope:g}": (name == "alpha_bs" and slope not in (2, 3))
        or (name == "alpha_bn" and slope != 2),
        f"it is not under [{expected_section}]": expected_section
        and address.section.lower() != expected_section,
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def _get_limits(inputs: Delft3DInputs, name: str, address: KeywordAddress) -> tuple[float, float]:
    if name == "d50":
        sed = inputs.sed
        low, high = (sed.get_value(address._replace(keyword=word)) for word in ("SedD10", "SedD90"))
        return low or 1e-6, high or 0.1  # 0.1 m rejects values in millimetres or microns
    return (0 if name.startswith(_MAY_BE_ZERO) else 1e-9), (1 if name == "theta_sd" else inf)


def edit_files(inputs: Delft3DInputs, values: Mapping[str, float]) -> dict[str, bytes]:
    """Return the content of each file that the parameter `values` change.

    Raises:
        UserError: If Delft3D would ignore or alter a value.
    """
    changes: dict[str, dict[KeywordAddress, str]] = {}
    setters: dict[tuple, str] = {}
    for name, value in values.items():
        for location in locate_parameter(inputs, name):
            file, address = inputs.get_file(location.file), location.address
            if (other_name := setters.setdefault((location.file, address.get_key()), name)) != name:
                raise file.create_error(address, f"is set twice, as {other_name} and as {name}.")
            if file.get_text(address) and file.get_value(address) is None:
                raise file.create_error(
                    address, f"holds '{file.get_text(address)}', not a number to be varied."
                )
            is_mor_start = location.file == inputs.mor_name and address.keyword.lower() == "morstt"
            if is_mor_start and inputs.get_effective_mor_address("MorStt").keyword != "MorStt":
                raise file.create_error(
                    address, f"Delft3D would ignore {name}, since BedUpdStt is set."
                )
            if parameter_name := get_parameter_name(inputs, location):
                if reason := _explain_ignored(
                    inputs, parameter_name, address, name.lower() in NAMED_PARAMETERS
                ):
                    raise file.create_error(
                        address, f"Delft3D would ignore {name}, since {reason}."
                    )
                low, high = _get_limits(inputs, parameter_name, address)
                if not low <= value <= high:
                    raise file.create_error(
                        address, f"{name} = {value:g} is not from {low:g} to {high:g}."
                    )
            changes.setdefault(location.file, {})[address] = format_number(value)
    return {
        name: inputs.get_file(name).edit_values(file_changes).encode(BYTE_ENCODING)
        for name, file_changes in changes.items()
    }
