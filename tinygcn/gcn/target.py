"""The two chips, and how many waves fit on them."""

from dataclasses import dataclass

from tinygcn.numeric import round_up

WAVE_SIZE = 64
MAX_VGPRS = 256
MAX_SGPRS = 104  # s0 to s101, and the two halves of vcc
LDS_BYTES = 65536
SCRATCH_BYTES = 131056  # for each lane


@dataclass(frozen=True)
class Target:
    name: str
    triple: str
    generation: int  # 8 for gfx803, 9 for gfx906
    has_dot: bool


TARGETS = {
    "gfx803": Target("gfx803", "amdgcn-amd-amdhsa--gfx803", 8, has_dot=False),
    "gfx906": Target("gfx906", "amdgcn-amd-amdhsa--gfx906:xnack-", 9, has_dot=True),
}


def waves_in(group_size: int) -> int:
    return round_up(group_size, WAVE_SIZE) // WAVE_SIZE


def occupancy(vgprs: int, sgprs: int, lds_bytes: int, group_size: int) -> int:
    """How many waves a SIMD can hold at once: more waves hide more memory latency."""
    by_vgprs = MAX_VGPRS // round_up(max(vgprs, 1), 4)
    by_sgprs = 10 - sum(sgprs > step for step in (80, 88, 100))
    waves = waves_in(group_size)
    groups = min(LDS_BYTES // max(lds_bytes, 1), 40 // waves, 16 if waves > 1 else 40)
    return min(by_vgprs, by_sgprs, round_up(groups * waves, 4) // 4)


def resources(descriptor: dict[str, int], group_size: int) -> dict[str, int]:
    """What a kernel with this descriptor takes from the chip."""
    vgprs = descriptor.get("next_free_vgpr", 0)
    sgprs = descriptor.get("next_free_sgpr", 0) + 2 * descriptor.get("reserve_vcc", 1)
    lds, scratch = (descriptor.get(f"{k}_segment_fixed_size", 0) for k in ("group", "private"))
    waves = occupancy(vgprs, sgprs, lds, group_size)
    return {"vgprs": vgprs, "sgprs": sgprs, "lds": lds, "scratch": scratch, "occupancy": waves}
