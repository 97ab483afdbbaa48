"""The base class of every config section."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints, model_validator

from foredune.errors import suggest_name

Name = Annotated[str, StringConstraints(min_length=1, max_length=100)]


class BaseConfig(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,  # speeds up the commands that validate nothing
    )

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, raw_section: object) -> object:
        if raw_section is None:  # a section with only comments under it
            return {}
        for key in raw_section if isinstance(raw_section, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(
                    f"unknown setting '{key}'.{suggest_name(str(key), cls.model_fields)}"
                )
        return raw_section
