"""The README's plot: work against kills for each policy, from the model's figures."""

from matplotlib import rc_context
from matplotlib.figure import Figure

TRACES = ("eager", "sarek", "methylseq", "chipseq")
BLUE, ORANGE = "#0072b2", "#d55e00"


def queue_points(figures, name):
    """In a pool of 200: failed jobs in 1,000, and work."""
    for policy in ("stock", "fixed-2x", "overcommit"):
        row = figures[f"{name} | 200 nodes | {policy}"]
        yield policy, 1000 * row["failed"] / row["jobs"], row["work"]


def draw(figures, path):
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}):
        figure = Figure(figsize=(10.5, 3), layout="constrained")
        for axes, name in zip(figure.subplots(1, len(TRACES), sharey=True), TRACES):
            points = list(queue_points(figures, name))
            highest = max(work for *_, work in points)
            widest = max(1, *(kills for _, kills, _ in points))
            for policy, kills, work in points:
                colour, is_right = BLUE if policy == "overcommit" else ORANGE, kills > widest / 2
                axes.plot(kills, work, "o", color=colour)
                place = {
                    "xytext": (-5 if is_right else 5, 4 if work == highest else -10),
                    "ha": "right" if is_right else "left",
                }
                axes.annotate(policy, (kills, work), textcoords="offset points", color=colour, **place)
            axes.set(xlabel="failed jobs in 1,000", xlim=(-0.06 * widest, 1.06 * widest))
            axes.set_title(name, loc="left", fontweight="bold")
            axes.margins(y=0.2)
            axes.spines[["top", "right"]].set_visible(False)
        figure.supylabel("work, times stock's", fontsize=9)
        figure.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)
