"""A radix-2 fast Fourier transform in LDS. A group takes a signal, and a lane a butterfly."""

import cmath
import random

from tinygcn.frontend import barrier, group_id, kernel, lds, local_id

BITS = 7
N = 1 << BITS
SIGNALS = 2


def reverse_bits(x: int) -> int:
    mirrored = 0
    for _ in range(BITS):
        mirrored = mirrored << 1 | x & 1
        x >>= 1
    return mirrored


@kernel(group=N // 2)
def fft(real: list[float], imaginary: list[float], cosines: list[float], sines: list[float]):
    re = lds(float, N)
    im = lds(float, N)
    lane = local_id()
    first = group_id() * N

    for i in range(lane, N, N // 2):
        place = reverse_bits(i)
        re[place], im[place] = real[first + i], imaginary[first + i]
    barrier()

    for stage in range(BITS):
        half = 1 << stage
        k = lane & (half - 1)
        even = 2 * (lane - k) + k
        odd = even + half

        angle = k << (BITS - 1 - stage)
        cosine, sine = cosines[angle], sines[angle]
        turned_re = cosine * re[odd] - sine * im[odd]
        turned_im = cosine * im[odd] + sine * re[odd]
        re[even], re[odd] = re[even] + turned_re, re[even] - turned_re
        im[even], im[odd] = im[even] + turned_im, im[even] - turned_im
        barrier()

    for i in range(lane, N, N // 2):
        real[first + i], imaginary[first + i] = re[i], im[i]


ROOTS = [cmath.exp(-2j * cmath.pi * k / N) for k in range(N)]


def arguments():
    generator = random.Random(11)
    real = [generator.uniform(-1, 1) for _ in range(SIGNALS * N)]
    imaginary = [generator.uniform(-1, 1) for _ in range(SIGNALS * N)]
    twiddles = ROOTS[: N // 2]
    return real, imaginary, [root.real for root in twiddles], [root.imag for root in twiddles]


def tir():
    return fft[SIGNALS].tir(*arguments())


def check(**settings):
    real, imaginary, cosines, sines = arguments()
    samples = list(map(complex, real, imaginary))
    result = fft[SIGNALS](real, imaginary, cosines, sines, **settings)

    for index, found in enumerate(map(complex, real, imaginary)):
        signal, k = divmod(index, N)
        terms = [samples[signal * N + t] * ROOTS[k * t % N] for t in range(N)]
        assert cmath.isclose(found, sum(terms), abs_tol=1e-4)
    return result


if __name__ == "__main__":
    print(f"right, in {check().instructions} instructions")
