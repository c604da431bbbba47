"""The timeline of an evaluation's last commit. Reading it is safe beside the running service."""

import sqlite3
from contextlib import closing
from pathlib import Path

from streameval.config.root import Config
from streameval.engine.names import Names
from streameval.engine.past.spans import Past
from streameval.engine.recorder import saved_timeline
from streameval.engine.watermark import Watermark
from streameval.errors import StateError
from streameval.state.disk import explaining_failures
from streameval.state.manifest import read_manifest
from streameval.state.store import DATABASE


def saved_past(config: Config, name: str, folder: Path) -> Past:
    settings = config.evaluations[name]
    address = f"{(folder / DATABASE).absolute().as_uri()}?mode=rw"
    with explaining_failures(folder), closing(sqlite3.connect(address, uri=True)) as db:
        db.execute("BEGIN")
        manifest = read_manifest(db, folder)
        if "timeline" not in manifest.sections:
            raise StateError(f"the state in {folder} has no timeline yet; `run` begins one")
        if (watermark := manifest.section("watermark", Watermark).time) is None:
            return Past(settings)
        legend = Names(manifest, settings, config.limits).legend()
        return Past(settings, saved_timeline(db, manifest, watermark), legend)
