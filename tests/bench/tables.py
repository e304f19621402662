"""Prints samples as Markdown tables of medians and quartiles."""

import statistics

from timing import Samples


def spread(values: list[float], form: str) -> str:
    low, middle, high = statistics.quantiles(values * 2, n=4, method="inclusive")
    return f"{middle:{form}} ({low:{form}} to {high:{form}})"


def pairs(samples: Samples, row: str, mode: str) -> list[tuple[float, float]]:
    return list(zip(samples[row, mode], samples[row, "plain"], strict=True))


def ratios(samples: Samples, row: str, mode: str) -> list[float]:
    return [own / plain for own, plain in pairs(samples, row, mode)]


def duration(nanoseconds: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if nanoseconds >= size:
            return f"{nanoseconds / size:.3g} {unit}"
    return f"{nanoseconds:.0f} ns"


def print_table(title: str, samples: Samples, rows: dict[str, str], as_added: bool = False) -> None:
    modes = list(dict.fromkeys(mode for _, mode in samples if mode != "plain"))
    print(f"\n| {title} | plain | {' | '.join(modes)} |\n{'| --- ' * (len(modes) + 2)}|")
    for row, label in rows.items():
        plain = samples[row, "plain"]
        cells = [
            spread([own - base for own, base in pairs(samples, row, mode)], "+.0f")
            if as_added
            else spread(ratios(samples, row, mode), ".2f")
            for mode in modes
        ]
        print("|", " | ".join([label, duration(statistics.median(plain)), *cells]), "|", flush=True)
