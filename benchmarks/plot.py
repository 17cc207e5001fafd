"""The README's plot of the outcome benchmark."""

from matplotlib import rc_context
from matplotlib.figure import Figure

LABELS = {
    "stock": "stock HTCondor",
    "script": "free-memory script",
    "script+threshold": "the same, and a START threshold",
    "hawkeye-mem": "hawkeye-mem",
    "hawkeye-mem+RequestMemory": "the same, RequestMemory exported",
}
OUTCOMES = {"finished": "#0072b2", "killed": "#d55e00", "lost to the owner": "#e69f00"}


def draw(figures, path):
    layouts = ("partitionable", "static")
    rows = [
        {name.split(", ")[1]: row for name, row in figures.items() if name.startswith(each)}
        for each in layouts
    ]
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}):
        figure = Figure(figsize=(9, 3.8), layout="constrained")
        grid = figure.subplots(2, 3, sharex="col", sharey="row", width_ratios=(3, 2, 2))
        for layout, by_policy, (counts, unfit, shares) in zip(layouts, rows, grid):
            labels, left = [LABELS[policy] for policy in by_policy], [0] * len(by_policy)
            for outcome, colour in OUTCOMES.items():
                values = [row[outcome] for row in by_policy.values()]
                bars = counts.barh(labels, values, left=left, color=colour, label=outcome)
                counts.bar_label(bars, [value or "" for value in values], label_type="center", color="white")
                left = [start + value for start, value in zip(left, values)]
            for axes, name in ((unfit, "started without room"), (shares, "throughput %")):
                bars = axes.barh(labels, [row[name] for row in by_policy.values()], color="#777777")
                axes.bar_label(bars, padding=2)
                axes.margins(x=0.15)
            counts.set_title(f"{layout.capitalize()} slots", loc="left", fontweight="bold")
            counts.invert_yaxis()
            for axes in (counts, unfit, shares):
                axes.spines[["top", "right"]].set_visible(False)
        for axes, label in zip(grid[1], ("jobs", "started without room", "throughput, % of the ideal")):
            axes.set_xlabel(label)
        figure.legend(
            *grid[0][0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
        )
        figure.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)
