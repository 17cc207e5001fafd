"""The README's plot: work against kills for each policy, from the model's figures."""

from matplotlib import rc_context
from matplotlib.figure import Figure

OURS = ("enforce", "evict", "overcommit")
BLUE, ORANGE = "#0072b2", "#d55e00"


def queue_points(figures, name):
    """Both nodes together: failed jobs in 1,000, and work."""
    for policy in ("stock", "fixed-2x", "overcommit"):
        rows = [
            row for key, row in figures.items() if key.startswith(f"{name} |") and key.endswith(f"| {policy}")
        ]
        failed = 1000 * sum(row["failed"] for row in rows) / sum(row["jobs"] for row in rows)
        yield policy, failed, sum(row["work"] for row in rows) / len(rows)


def desktop_points(figures):
    for key, row in figures.items():
        if key.startswith("desktop | partitionable | 25 MB/s"):
            yield key.rpartition("| ")[2], row["killed"], row["throughput %"]


def draw(figures, path):
    queues = {"eager": "eager", "sarek, mixed": "sarek, mixed", "late peaks": "late peaks (generated)"}
    panels = [
        (title, list(queue_points(figures, name)), "failed jobs in 1,000", "work, times stock's")
        for name, title in queues.items()
    ]
    panels.append(
        ("desktop (generated)", list(desktop_points(figures)), "kills in 7 minutes", "work, % of the ideal")
    )
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}):
        figure = Figure(figsize=(10.5, 3), layout="constrained")
        for axes, (title, points, across, up) in zip(figure.subplots(1, len(panels)), panels):
            highest = max(work for *_, work in points)
            widest = max(1, *(kills for _, kills, _ in points))
            for policy, kills, work in points:
                colour, is_right = BLUE if policy in OURS else ORANGE, kills > widest / 2
                axes.plot(kills, work, "o", color=colour)
                place = {
                    "xytext": (-5 if is_right else 5, 4 if work == highest else -10),
                    "ha": "right" if is_right else "left",
                }
                axes.annotate(policy, (kills, work), textcoords="offset points", color=colour, **place)
            axes.set(xlabel=across, ylabel=up, xlim=(-0.06 * widest, 1.06 * widest))
            axes.set_title(title, loc="left", fontweight="bold")
            axes.margins(y=0.2)
            axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)
