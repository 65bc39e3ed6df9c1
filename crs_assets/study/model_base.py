"""What every entry of the `models` section has."""

from typing import Any, ClassVar

from crs_assets.settings.fields import Amount, Keys, Section


class ModelBase(Section):
    is_language_model: ClassVar[bool] = True
    calls_a_model: ClassVar[bool] = False
    runs_users_code: ClassVar[bool] = False
    operational: ClassVar[set[str]] = {"pools", "max_temperature"}
    """Keys that decide which cells run and how fast, but not what any answer is."""

    pools: Keys | None = None
    max_temperature: Amount | None = None

    @property
    def is_local(self) -> bool:
        """Whether its weights are loaded on this machine."""
        return False

    @property
    def members(self) -> list[Any]:
        return []

    @property
    def answer_settings(self) -> dict[str, Any]:
        return {key: value for key, value in self if key not in self.operational}
