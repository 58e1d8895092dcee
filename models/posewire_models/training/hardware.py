"""Where training runs, and in what precision."""

import torch


def prepare(threads: int | None) -> torch.device:
    """Set PyTorch up, and return a GPU if there is one."""
    torch.set_num_threads(threads or torch.get_num_threads())
    torch.set_flush_denormal(True)
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported()
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def fast_products(device: torch.device) -> torch.autocast:
    """Inside this, matrix products use bfloat16 where that is faster."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device))
