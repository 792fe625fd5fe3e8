"""Copies of shipped models with something changed."""

import json
import shutil

from edged.models.library import shipped_models


def copy_of(feature_set, folder, /, **changes):
    model = next(m for m in shipped_models() if m.manifest["feature_set"] == feature_set)
    shutil.copytree(model.folder, folder)
    (folder / "manifest.json").write_text(json.dumps(model.manifest | changes))
    return folder
