"""The input files of a Delft3D 4 or FM model, and the run times that they define."""

import glob
import posixpath
import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cached_property
from math import inf
from pathlib import Path

from foredune.engines.delft3d.input_file import InputFile, KeywordAddress
from foredune.engines.text import decode_for_editing, parse_number
from foredune.errors import UserError, suggest_name

_UNIT_S = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
MAP_INTERVAL = KeywordAddress("output", "MapInterval")
_FM_DATE_KEYWORDS = {"Tstart": "StartDateTime", "Tstop": "StopDateTime"}
_FM_DATE = re.compile(r"\d{8}(\d\d){0,3}")
_NEWER_MOR_KEYWORDS = {"MorStt": "BedUpdStt", "MorUpd": "BedUpd"}
_XML_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_FM_COMPONENT = re.compile(r"<component\b(?:(?!</component>).)*?dflowfm.*?</component>", re.DOTALL)


def _get_xml_element(name: str, text: str) -> str:
    match = re.search(rf"<{name}>\s*([^<]*?)\s*</{name}>", text)
    return match[1] if match else ""


def _find_master_name(xml: str) -> str:
    text = _XML_COMMENT.sub("", xml)
    if component := _FM_COMPONENT.search(text):
        parts = (_get_xml_element(name, component[0]) for name in ("workingDir", "inputFile"))
        return posixpath.normpath(posixpath.join(*parts))
    return _get_xml_element("mdfFile", text)


def _find_configs(files: Mapping[str, bytes | Path]) -> dict[str, str]:
    """Return the name of the .mdf or .mdu file, by the name of each XML file that names one."""
    return {
        name: master
        for name in files
        if re.fullmatch(r"[^/]+\.xml", name, re.IGNORECASE)
        and (master := _find_master_name(decode_for_editing(files[name])))
    }


def list_unselected_configs(case: str, files: Mapping[str, bytes | Path], name: str) -> set[str]:
    """Return the XML files other than `name` that name an .mdf or .mdu file."""
    configs = _find_configs(files)
    if name not in configs:
        raise UserError(
            f"{case}: config_file '{name}' is not an XML file in it that names an .mdf or .mdu."
            f"{suggest_name(name, configs)}"
        )
    return configs.keys() - {name}


def get_mdf_address(keyword: str) -> KeywordAddress:
    return KeywordAddress("", keyword)


def get_mor_address(keyword: str) -> KeywordAddress:
    return KeywordAddress("Morphology", keyword)


def _reads_offline_waves(master: InputFile) -> bool:
    computes_waves = any(master.is_on(get_mdf_address(keyword)) for keyword in ("WaveOL", "Snelli"))
    return "W" in master.get_text(get_mdf_address("Sub2")).upper() and not computes_waves


def list_restart_files(mdf_path: Path) -> set[str]:
    """Return the earlier output that an .mdf reads: a restart map, and waves computed offline."""
    master = InputFile(decode_for_editing(mdf_path), mdf_path)
    stems = [master.get_text(get_mdf_address("Restid"))]
    if _reads_offline_waves(master):
        stems.append(f"com-{mdf_path.stem}")
    return {f"{stem}.{suffix}" for stem in filter(None, stems) for suffix in ("dat", "def")}


class Delft3DInputs:
    def __init__(self, case: str, files: Mapping[str, bytes | Path]) -> None:
        self.case, self.files = case, files
        self._parsed: dict[str, InputFile] = {}
        configs = _find_configs(files)
        if len(set(configs.values())) > 1:
            raise UserError(
                f"{case}: {', '.join(configs)} name different models. Choose one with the "
                "engine's config_file."
            )
        if not configs:
            raise UserError(
                f"{case}: needs one XML file, such as config_d_hydro.xml or dimr_config.xml, that "
                "names one .mdf or .mdu."
            )
        self.config, self.master_name = min(configs.items())
        self.master = self.get_file(self.master_name)
        self.is_fm, self.run_name = not self.master.is_mdf, Path(self.master_name).stem

    def get_file(self, name: str) -> InputFile:
        if name not in self.files:
            raise UserError(f"{self.case}: has no {name}.{suggest_name(name, self.files)}")
        if name not in self._parsed:
            self._parsed[name] = InputFile(
                decode_for_editing(self.files[name]), Path(self.case, name)
            )
        return self._parsed[name]

    def resolve_name(self, *parts: str) -> str:
        """Return the name within the case of a path that is relative to the master file."""
        return posixpath.normpath(posixpath.join(posixpath.dirname(self.master_name), *parts))

    def _get_referenced_name(self, mdf_keyword: str, mdu_keyword: str, kind: str) -> str:
        address = (
            KeywordAddress("sediment", mdu_keyword) if self.is_fm else get_mdf_address(mdf_keyword)
        )
        if not self.master.get_text(address):
            raise self.master.create_error(address, "names no file, so the bed does not move.")
        name = self.resolve_name(self.master.get_text(address))
        version = KeywordAddress(f"{kind}FileInformation", "FileVersion")
        if self.get_file(name).get_number(version, 0) < 2:
            raise self.get_file(name).create_error(
                version, "must be 02.00 or later. Older files have no keywords."
            )
        return name

    @cached_property
    def mor_name(self) -> str:
        return self._get_referenced_name("Filmor", "MorFile", "Morphology")

    @cached_property
    def sed_name(self) -> str:
        return self._get_referenced_name("Filsed", "SedFile", "Sediment")

    @property
    def mor(self) -> InputFile:
        return self.get_file(self.mor_name)

    @property
    def sed(self) -> InputFile:
        return self.get_file(self.sed_name)

    @property
    def has_waves(self) -> bool:
        if self.is_fm:
            return self.master.get_number(KeywordAddress("waves", "Wavemodelnr"), 0) > 0
        return "W" in self.master.get_text(get_mdf_address("Sub2")).upper()

    @cached_property
    def wave_name(self) -> str | None:
        """The .mdw file if WAVE must be started beside FLOW, otherwise None."""
        if self.is_fm or not self.master.is_on(get_mdf_address("WaveOL")):
            return None
        matches = [name for name in self.files if re.fullmatch(r"(?i)[^/]+\.mdw", name)]
        matches = [name for name in matches if Path(name).stem == self.run_name] or matches
        if len(matches) != 1:
            raise self.master.create_error(
                get_mdf_address("WaveOL"), f"needs one .mdw file, and there are {len(matches)}."
            )
        return matches[0]

    def get_time_address(self, keyword: str) -> KeywordAddress:
        return KeywordAddress("time", keyword) if self.is_fm else get_mdf_address(keyword)

    @property
    def unit_s(self) -> int:
        unit = self.master.get_text(self.get_time_address("Tunit")).lower() or (
            "s" if self.is_fm else "m"
        )
        if unit not in _UNIT_S:
            raise self.master.create_error(self.get_time_address("Tunit"), "is not a unit of time.")
        return _UNIT_S[unit]

    def get_date_override(self, keyword: str) -> KeywordAddress | None:
        """Return FM's `StartDateTime` or `StopDateTime` if it overrides the time `keyword`."""
        name = _FM_DATE_KEYWORDS.get(keyword)
        if (
            self.is_fm
            and name
            and _FM_DATE.fullmatch(self.master.get_text(self.get_time_address(name)))
        ):
            return self.get_time_address(name)
        return None

    def get_seconds(self, keyword: str) -> float:
        """Return the time `keyword` in seconds of flow; instants count from the reference date."""
        if override := self.get_date_override(keyword):
            try:
                text = self.master.get_text(override).ljust(14, "0")
                date = datetime.fromisoformat(f"{text[:8]}T{text[8:]}")
            except ValueError:
                raise self.master.create_error(
                    override, "is not a date as yyyymmddhhmmss."
                ) from None
            return (date - self.reference_date).total_seconds()
        return self.master.get_number(self.get_time_address(keyword)) * self.unit_s

    @property
    def reference_date(self) -> datetime:
        address = self.get_time_address("RefDate" if self.is_fm else "Itdate")
        try:
            return datetime.fromisoformat(self.master.get_text(address))
        except ValueError:
            raise self.master.create_error(address, "is not a date.") from None

    @property
    def start(self) -> datetime:
        zone_h = self.master.get_number(self.get_time_address("Tzone"), 0)
        return self.reference_date + timedelta(seconds=self.get_seconds("Tstart"), hours=-zone_h)

    def get_output_schedule_s(self, keyword: str) -> tuple[float, float, float]:
        """Return the first time, interval and last time of the Delft3D 4 output `keyword`."""
        values = [
            parse_number(word) for word in self.master.get_words(get_mdf_address(keyword))[:3]
        ]
        if len(values) < 3 or None in values:
            raise self.master.create_error(
                get_mdf_address(keyword), "needs a start, an interval and a stop."
            )
        first, step, last = (self.unit_s * (value or 0) for value in values)
        return first, step, min(last, self.get_seconds("Tstop"))

    @property
    def map_schedule_s(self) -> tuple[float, float, float]:
        if not self.is_fm:
            return self.get_output_schedule_s("Flmap")
        start_s, stop_s = self.get_seconds("Tstart"), self.get_seconds("Tstop")
        step = max(self.master.get_number(MAP_INTERVAL, 1200), 0)
        # FM replaces a start or an end that is zero or lies outside the run.
        words = [*self.master.get_words(MAP_INTERVAL), "", "", ""][1:3]
        first, last = (
            time if time and start_s <= time <= stop_s else default
            for time, default in zip(map(parse_number, words), (start_s, stop_s), strict=True)
        )
        return first, step, last

    @property
    def last_map_s(self) -> float:
        """In seconds of flow. FM always writes the end; Delft3D 4 only on the interval."""
        first, step, last = self.map_schedule_s
        if step <= 0:
            return first
        return last if self.is_fm else first + int((last - first) / step + 1e-9) * step

    def get_effective_mor_address(self, keyword: str) -> KeywordAddress:
        """Return the address of `keyword`, or of its newer name if that is set."""
        newer = get_mor_address(_NEWER_MOR_KEYWORDS[keyword])
        return newer if self.mor.get_text(newer) else get_mor_address(keyword)

    @property
    def morphology_start_s(self) -> float:
        delay = self.mor.get_number(self.get_effective_mor_address("MorStt"), 0)
        return self.get_seconds("Tstart") + delay * self.unit_s

    @property
    def is_hot_start(self) -> bool:
        """Whether Delft3D 4 restarts from a map file, whose morphological time it continues."""
        name = self.master.get_text(get_mdf_address("Restid"))
        has_restart_file = any(file.startswith(f"tri-rst.{name}") for file in self.files)
        return bool(name) and not (self.is_fm or has_restart_file)

    def list_reused_output(self, root: Path, is_parallel: bool) -> list[str]:
        """Return the files in the case directory `root` that FLOW wrote earlier and now reads.

        These are the restart map, and with `is_parallel` each rank's waves computed offline.
        """
        names = []
        stem = posixpath.normpath(self.master.get_text(get_mdf_address("Restid")) or ".")
        restart_prefix = posixpath.join(posixpath.dirname(stem), f"tri-rst.{Path(stem).name}")
        if not (
            stem.startswith((".", "/"))
            or stem == f"trim-{self.run_name}"  # the run would overwrite it
            or any(name.startswith(restart_prefix) for name in self.files)
        ):
            names = [f"{stem}.dat", f"{stem}.def"]
            if not all((root / name).is_file() for name in names):  # FLOW prefers NEFIS
                names = [f"{stem}.nc"]
        if is_parallel and not self.is_fm and _reads_offline_waves(self.master):
            pattern = f"com-{glob.escape(self.run_name)}-[0-9][0-9][0-9].d[ae][tf]"
            names += [path.name for path in root.glob(pattern)]
        return [name for name in names if (root / name).is_file()]

    @property
    def morfac(self) -> float | None:
        """The morphological factor, or None if it is a time series."""
        address = get_mor_address("MorFac")
        return self.mor.get_value(address) if address in self.mor else 1

    def to_morphological_s(self, flow_s: float) -> float:
        """Return the morphological time since the start. Infinite if `MorFac` is a series."""
        moving_s = max(flow_s - self.morphology_start_s, 0)
        return moving_s and (inf if self.morfac is None else self.morfac * moving_s)

    @property
    def duration_s(self) -> float:
        return self.to_morphological_s(self.last_map_s)

    @property
    def map_name(self) -> str:
        if not self.is_fm:
            return f"trim-{self.run_name}.nc"
        output = (
            self.master.get_text(KeywordAddress("output", "OutputDir"))
            or f"DFM_OUTPUT_{self.run_name}"
        )
        name = (
            self.master.get_text(KeywordAddress("output", "MapFile")) or f"{self.run_name}_map.nc"
        )
        return self.resolve_name(output, name)
