"""How every model is opened in ONNX Runtime."""

import os
from pathlib import Path

from onnxruntime import InferenceSession, SessionOptions, disable_telemetry_events, get_available_providers

from posewire_protocol.errors import SetupError

PROVIDER_VARIABLE = "POSEWIRE_PROVIDER"
PROVIDERS = {  # ONNX Runtime's name for each, and the package that has it
    "cpu": ("CPUExecutionProvider", "onnxruntime"),
    "cuda": ("CUDAExecutionProvider", "onnxruntime-gpu"),
    "directml": ("DmlExecutionProvider", "onnxruntime-directml"),
    "coreml": ("CoreMLExecutionProvider", "onnxruntime for macOS"),
}
CPU = PROVIDERS["cpu"][0]
_LOG_ONLY_ERRORS = 3

# The variable that this package sets comes too late for a program that imported ONNX Runtime first, and builds that
# report through Windows' event tracing ignore it. This keeps our sessions out of the reports in both cases.
disable_telemetry_events()


def chosen_provider() -> str:
    """The provider that the detector is asked to run on."""
    name = os.environ.get(PROVIDER_VARIABLE, "").strip().lower() or "cpu"
    if name not in PROVIDERS:
        raise SetupError(f"unknown provider {name!r}; choose one of {', '.join(PROVIDERS)}")
    provider, package = PROVIDERS[name]
    if provider not in get_available_providers():
        raise SetupError(f"this build of ONNX Runtime has no {name} provider; install {package} in its place")
    return provider


def open_session(model: Path | bytes, provider: str = CPU, batch: int | None = 1) -> InferenceSession:
    """One thread a call: these graphs are small, so more threads would spend CPU on waiting for each other."""
    options = SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = _LOG_ONLY_ERRORS
    options.enable_mem_pattern = provider == CPU  # DirectML does not allow it
    # With fixed shapes that pattern shares memory already, and reusing buffers as well costs 5%.
    options.enable_mem_reuse = provider != CPU or batch is None
    if batch:
        options.add_free_dimension_override_by_name("batch", batch)  # lets it work out every shape on loading
    # That fusion saves one operator, and adds two to reshape around it.
    return InferenceSession(model, options, providers=[provider], disabled_optimizers=["MatMulAddFusion"])
