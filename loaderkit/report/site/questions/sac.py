from loaderkit.analysis.stats import Estimate
from loaderkit.report.site.panels import Findings, Panel, Report
from loaderkit.report.site.shelf import (
    NOT_MEASURED,
    Shelf,
    against,
    is_above,
    rate,
    speed_up,
    times,
)

SOURCE = "https://github.com/DLR-RM/stable-baselines3/issues/122"
#: The maintainer's TF1 ÷ torch on the CPU; the first is for releases before 1.6.
REPORTED = {"1.5": 1.28, "1.6": 1.02, "1.7": 1.27, "1.8": 1.16, "1.11": 1.07}
VARIABLE = "MKL_DEBUG_CPU_TYPE=5"
LARGE = 1.5


def find(shelf: Shelf) -> Findings:
    releases = shelf.releases("sac.Mkl", "torch")
    off, on = (
        {name: shelf.get("sac.Mkl", s, mkl_debug_cpu_type=value) for name, s in releases.items()}
        for value in (False, True)
    )
    tf1, jax = shelf.get("sac.Headline", "sb2-tf1"), shelf.get("sac.Headline", "sbx")
    gaps = {name: speed_up(tf1, result) for name, result in off.items()}
    gaps_on = {name: speed_up(tf1, result) for name, result in on.items()}
    panels = [
        Panel(
            "releases",
            "SAC by torch release",
            "lines",
            "torch",
            "steps/s",
            {
                "torch": {name: rate(result) for name, result in off.items()},
                f"with {VARIABLE}": {name: rate(result) for name, result in on.items()},
            },
            "asv run -E torch -b 'sac.(Headline|Mkl)'",
            "One thread. The variable takes an old MKL off its slow path on AMD processors.",
            marks={"TensorFlow 1": rate(tf1), "JAX": rate(jax)},
        ),
        Panel(
            "ratios",
            "Our ratios beside the reported ones",
            "lines",
            "torch",
            "TensorFlow 1's speed ÷ torch's",
            {
                "ours": gaps,
                f"ours with {VARIABLE}": gaps_on,
                "reported": {k: Estimate(v) for k, v in REPORTED.items() if gaps.get(k)},
            },
            "loaderkit compare sb2-tf1 torch-1.5 sac",
            "The reported ratios are the maintainer's, on another CPU and without intervals.",
            better="1 is parity",
        ),
        Panel(
            "threads",
            "Threads within an operation",
            "lines",
            "torch",
            "steps/s",
            {
                f"threads={threads}": {
                    name: rate(shelf.get("sac.Threads", stack, threads=threads))
                    for name, stack in releases.items()
                }
                for threads in (1, 2, "default")
            },
            "asv run -E torch -b sac.Threads",
        ),
    ]

    answer = []
    known = {name: gap for name, gap in gaps.items() if gap}
    slow = [name for name, gap in known.items() if is_above(gap, LARGE)]
    if slow:
        are_oldest = len(slow) > 2 and slow == list(known)[: len(slow)]
        where = f"{slow[0]} to {slow[-1]}" if are_oldest else ", ".join(slow)
        answer.append(
            f"Yes, on torch {where}: TensorFlow 1 is {times(known[slow[0]])} as fast as {slow[0]}."
        )
        gain = speed_up(on[slow[0]], off[slow[0]])
        if gain and is_above(gain) and gain.value > LARGE:
            answer.append(
                f"The cause is its bundled MKL: {VARIABLE} makes it {times(gain)} as fast."
            )
    if known and (latest := list(known)[-1]) not in slow:
        answer.append(f"On torch {latest} the gap is {times(known[latest])}.")

    oldest = next(iter(REPORTED))
    gpu = speed_up(*(shelf.get("sac.Device", s, device="cuda") for s in ("sb2-tf1", "torch-1.5")))
    reports = [
        Report(
            "90 steps/s in stable-baselines against 45 in stable-baselines3.",
            SOURCE,
            against(2, gaps.get(oldest)),
        ),
        Report(
            "The maintainer's TensorFlow 1 ÷ torch on a CPU: 1.28 before torch 1.6, and 1.02 to "
            "1.27 up to 1.11.",
            SOURCE,
            f"On torch {oldest} as installed – {against(REPORTED[oldest], gaps.get(oldest))} "
            f"With {VARIABLE} – {against(REPORTED[oldest], gaps_on.get(oldest))}"
            if gaps.get(oldest)
            else NOT_MEASURED,
        ),
        Report(
            "The same on a GPU: 1.2 up to torch 1.6, then 1.40 to 1.57.", SOURCE, against(1.2, gpu)
        ),
    ]
    return Findings(answer, panels, reports)
