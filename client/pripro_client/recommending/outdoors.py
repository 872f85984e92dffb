"""The weather and the air, as the owner states them. The device looks nothing up."""

from dataclasses import dataclass

from pripro_common.errors import InputError

WEATHERS = "clear", "clouds", "fog", "rain", "snow", "ice", "storm", "hot", "cold"
_RANGES = {"heat_index": (-90, 80), "wind_chill": (-90, 80), "aqi": (0, 1000)}


@dataclass(frozen=True)
class Outdoors:
    weather: str | None = None
    heat_index: float | None = None
    wind_chill: float | None = None
    """Both in °C."""
    aqi: float | None = None
    """The US Air Quality Index."""

    def __post_init__(self) -> None:
        if self.weather not in (None, *WEATHERS):
            raise InputError(f"the weather is {self.weather!r}, but must be one of {', '.join(WEATHERS)}")
        for name, (least, most) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                unit = "" if name == "aqi" else " °C"
                raise InputError(f"--{name.replace('_', '-')} is {value:g}, but must be from {least} to {most}{unit}")

    def rules_out_all(self, *, sensitive: bool) -> str | None:
        """Why nothing should be done outdoors, if that is so."""
        reasons = {
            "the heat": self._heat >= (32 if sensitive else 39),
            "the cold": self._chill < (-10 if sensitive else -27),
            "the air": (self.aqi or 0) > (100 if sensitive else 200),
            "the storm": self.weather == "storm",
        }
        return " and ".join(reason for reason, holds in reasons.items() if holds) or None

    @property
    def rules_out_vigorous(self) -> bool:
        return self._heat >= 32 or (self.aqi or 0) > 150

    @property
    def may_be_icy(self) -> bool:
        return self.weather in ("snow", "ice")

    # A word with no figure is taken at the first level that restricts anyone.

    @property
    def _heat(self) -> float:
        return self.heat_index if self.heat_index is not None else 32 * (self.weather == "hot")

    @property
    def _chill(self) -> float:
        return self.wind_chill if self.wind_chill is not None else -11 * (self.weather == "cold")
