"""Text in the agencies' layouts, on 2 July 2021."""

BULK_HEADER = (
    "MONSTER_IDENTIFICATIE;MEETPUNT_IDENTIFICATIE;GROOTHEID_ CODE;EENHEID_CODE;HOEDANIGHEID_CODE;"
    "WAARDEBEPALINGSMETHODE_OMSCHRIJVING;WAARNEMINGDATUM;WAARNEMINGTIJD;NUMERIEKEWAARDE;"
    "KWALITEITSOORDEEL_CODE;X\n"
)
NDBC_HEADER = (
    "#YY  MM DD hh mm WDIR WVHT   DPD   APD MWD  TIDE\n#yr  mo dy hr mn degT m sec sec degT ft\n"
)
NAP_DESCRIPTION = "Oppervlaktewater t.o.v. Normaal Amsterdams Peil in cm"


def format_bulk_rows(
    values, code="WATHTE", unit="cm", station="Alpha", datum="NAP", method="", quality=None
):
    return "".join(
        f";{station};{code};{unit};{datum};{method};02-07-2021;{hour:02}:00:00;{value};"
        f"{(quality or {}).get(hour, 'Normale waarde')};5,5\n"
        for hour, value in enumerate(values, 1)
    )


def format_dia(
    items, span="20210702;0100;20210702;0300;60;min", code="WATHTE", unit="cm", station="ALPHA"
):
    metadata = f"PAR;{code};Naam;J\nEHD;I;{unit}\nHDH;NAP;Peil\nLOC;{station};Plaats;P;RD;1;2"
    return f"[W3H]\n{metadata}\n[RKS]\nTYD;{span}\n[TPS]\nSTA;{span};O\n[WRD]\n{items}\n"


def format_noos(values, unit="waterlevel", source="observed", zone="GMT", station="alpha"):
    metadata = (
        f"# Location : {station}\n# Source : {source}\n# Unit : {unit}\n# Timezone : {zone}\n"
    )
    rows = "".join(f"20210702{hour:02}00   {value}\n" for hour, value in enumerate(values))
    return f"#-----\n# Timeseries of our own\n#-----\n{metadata}#-----\n{rows}"
