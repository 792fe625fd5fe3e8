"""Copies of shipped models with something changed."""

import json
import shutil

from edged.models.library import shipped_models


def copy_of(feature_set, folder, /, **changes):
    (model,) = [each for each in shipped_models() if each.manifest["feature_set"] == feature_set]
    shutil.copytree(model.folder, folder)
    (folder / "manifest.json").write_text(json.dumps(model.manifest | changes))
    return folder
