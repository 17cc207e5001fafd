"""The manual's plot: the gain against memory per core, from the model's figures."""

from matplotlib import rc_context
from matplotlib.figure import Figure

TRACES = ("eager", "sarek", "methylseq", "chipseq")
LINES = {
    "pause": ("lending and pausing", "#009e73", "-"),
    "overcommit": ("lending", "#0072b2", "-"),
    "fixed-2x": ("twice RAM", "#d55e00", "--"),
}


def draw(figures, gib_per_core, path):
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}):
        figure = Figure(figsize=(10.5, 3), layout="constrained")
        for axes, name in zip(figure.subplots(1, len(TRACES), sharey=True), TRACES):
            for policy, (label, colour, style) in LINES.items():
                rows = [figures[f"{name}, {gib} GB a core | {policy}"] for gib in gib_per_core]
                work, least, most = ([row[key] for row in rows] for key in ("work", "least", "most"))
                axes.plot(gib_per_core, work, style, marker="o", color=colour, label=label)
                axes.fill_between(gib_per_core, least, most, color=colour, alpha=0.15, linewidth=0)
            axes.set(xlabel="GB of RAM for each core", xticks=gib_per_core)
            axes.set_title(name, loc="left", fontweight="bold")
            axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
        figure.supylabel("work, times stock's", fontsize=9)
        figure.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)
