"""The network's configuration file."""

from pydantic import Field

from edged.config import FilePath, Mqtt, Page, StationId, Storage, Table


class Network(Table):
    data_dir: FilePath
    stations: list[StationId] = Field(default_factory=list)  # by default, every one


class NetworkStorage(Storage):
    keep_days: int = Field(default=3, ge=2)  # the page reads older days from the archive


class NetworkPage(Page):
    port: int = Field(default=8094, ge=0, le=65535)  # a station may run on the same computer


class NetworkConfig(Table):
    network: Network
    mqtt: Mqtt
    storage: NetworkStorage = Field(default_factory=NetworkStorage)
    page: NetworkPage = Field(default_factory=NetworkPage)

    @property
    def topics(self) -> list[str]:
        return [f"edged/{station}/#" for station in sorted(set(self.network.stations)) or ["+"]]
