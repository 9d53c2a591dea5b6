"""Kinds of processor for which machine code can be made on one machine and run on another."""

from functools import cache

_X86_64_V3 = "avx avx2 bmi bmi2 cx16 f16c fma lzcnt movbe popcnt sahf sse3 sse4.1 sse4.2 ssse3 xsave"


@cache
def portable_processors() -> list[str]:
    """LLVM's names for those whose code this machine can run, the fastest first."""
    from llvmlite.binding import get_host_cpu_features

    try:
        features = get_host_cpu_features()
    except RuntimeError:
        return ["generic"]
    return ["x86-64-v3"] * all(map(features.get, _X86_64_V3.split())) + ["generic"]
