"""The Black-Scholes prices of European options, one to a lane: much arithmetic, little memory."""

import random
from math import exp, isclose, log, pi, sqrt
from statistics import NormalDist

from tinygcn.frontend import global_id, kernel

OPTIONS = 120
GROUPS = 2
PEAK = 1 / sqrt(2 * pi)


def normal_cdf(x: float) -> float:
    """The usual approximation by a polynomial of degree five."""
    t = 1 / (1 + 0.2316419 * abs(x))
    series = 1.781477937 + t * (-1.821255978 + t * 1.330274429)
    series = t * (0.31938153 + t * (-0.356563782 + t * series))
    tail = PEAK * exp(-0.5 * x * x) * series
    return 1 - tail if x > 0 else tail


@kernel
def black_scholes(
    calls: list[float],
    puts: list[float],
    spots: list[float],
    strikes: list[float],
    years: list[float],
    rate: float,
    volatility: float,
    n: int,
):
    i = global_id()
    if i < n:
        spot, strike, time = spots[i], strikes[i], years[i]
        spread = volatility * sqrt(time)
        d1 = (log(spot / strike) + (rate + 0.5 * volatility * volatility) * time) / spread
        d2 = d1 - spread

        discounted = strike * exp(-rate * time)
        call = spot * normal_cdf(d1) - discounted * normal_cdf(d2)
        calls[i] = call
        puts[i] = call - spot + discounted


def arguments():
    generator = random.Random(6)
    spots = [generator.uniform(5, 30) for _ in range(OPTIONS)]
    strikes = [generator.uniform(5, 30) for _ in range(OPTIONS)]
    years = [generator.uniform(0.25, 10) for _ in range(OPTIONS)]
    return [0.0] * OPTIONS, [0.0] * OPTIONS, spots, strikes, years, 0.02, 0.3, OPTIONS


def tir():
    return black_scholes[GROUPS].tir(*arguments())


def check(**settings):
    calls, puts, spots, strikes, years, rate, volatility, _ = given = arguments()
    result = black_scholes[GROUPS](*given, **settings)

    cdf = NormalDist().cdf
    for call, put, spot, strike, time in zip(calls, puts, spots, strikes, years):
        discounted = strike * exp(-rate * time)
        spread = volatility * sqrt(time)
        d1 = log(spot / discounted) / spread + spread / 2
        assert isclose(call, spot * cdf(d1) - discounted * cdf(d1 - spread), abs_tol=1e-4)
        assert isclose(put, discounted * cdf(spread - d1) - spot * cdf(-d1), abs_tol=1e-4)
    return result


if __name__ == "__main__":
    print(f"right, in {check().instructions} instructions")
