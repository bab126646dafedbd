"""Put the fixtures, and the project that ``qmib new`` writes, inside the wheel."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CarryProject(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # a checkout uses its own files where they are
            return
        build_data["force_include"]["fixtures"] = "qmib/fixtures"
        for name in self.config["project"]:
            if Path(self.root, name).exists():
                build_data["force_include"][name] = f"qmib/_project/{name}"
