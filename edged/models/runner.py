"""Runs an exported model. This is the only module that imports onnxruntime."""

import hashlib
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from edged.errors import EdgedError
from edged.models.manifest import Manifest, migrated
from edged_drivers.blocks import Floats

# The runtime picks its arithmetic by batch size. One size makes live and replay agree to the bit.
BATCH = 32
MAX_FILE_BYTES = 200_000_000


class ModelError(EdgedError):
    """A model cannot be loaded or run."""


class Model:
    """One model folder. Its graph is loaded on first use."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self.manifest: Manifest = migrated(orjson.loads(self._read("manifest.json")))
        except orjson.JSONDecodeError as error:
            raise ModelError(f"{folder / 'manifest.json'} is not JSON: {error}") from error

    def run(self, **inputs: Floats) -> dict[str, Floats]:
        """Every output by name, for one or more cases along the first dimension."""
        if not all(np.isfinite(values).all() for values in inputs.values()):
            raise ModelError(f"{self.folder}: an input is not finite")
        cases = len(next(iter(inputs.values())))
        names = list(self.manifest["outputs"])
        batches = []
        for start in range(0, cases, BATCH):
            rows = np.minimum(np.arange(start, start + BATCH), cases - 1)
            feed = {name: np.asarray(values[rows], np.float32) for name, values in inputs.items()}
            try:
                batches.append(self._session.run(names, feed))
            except ModelError:
                raise
            except Exception as error:  # the runtime's errors share no narrower base
                raise ModelError(f"{self.folder}: the graph failed: {error}") from error
        outputs = [np.concatenate(parts)[:cases] for parts in zip(*batches, strict=True)]
        if not all(np.isfinite(values).all() for values in outputs):
            raise ModelError(f"{self.folder}: an output is not finite")
        return dict(zip(names, outputs, strict=True))

    def unload(self) -> None:
        """Free the graph's memory until its next use."""
        vars(self).pop("_session", None)

    @cached_property
    def _session(self) -> Any:
        graph = self._read("model.onnx")
        if hashlib.sha256(graph).hexdigest() != self.manifest["sha256"]:
            raise ModelError(f"{self.folder}: model.onnx does not match its manifest's checksum")
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # official builds report home otherwise
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # more would spin idle
        options.log_severity_level = 4  # errors are raised, so need no log
        # Rewriting these small graphs takes longer than it saves, and an arena keeps its peak.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_cpu_mem_arena = False
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def _read(self, name: str) -> bytes:
        path = self.folder / name
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise ModelError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes")
            return path.read_bytes()
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}") from error
