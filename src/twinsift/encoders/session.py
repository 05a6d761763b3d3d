"""Starting onnxruntime."""

import os
from pathlib import Path
from typing import Any


def open_session(graph: Path | bytes, widen: bool = False) -> Any:
    """A session that runs on the thread that calls it: one inference a core is the fastest.

    With `widen`, 8-bit products are summed in a slower way that cannot overflow.
    """
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.x64quantprecision", str(int(widen)))
    # That fused kernel is several times slower than the two that it replaces.
    return onnxruntime.InferenceSession(
        graph, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )
