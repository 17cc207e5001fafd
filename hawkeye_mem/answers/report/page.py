"""The report as one HTML page, with no script and nothing to fetch."""

import html
from collections.abc import Iterator, Sequence

from hawkeye_mem.answers.report.sections import Plot, Section
from hawkeye_mem.base.text import printable

_HEAD = """\
<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>hawkeye-mem report</title>
<style>
:root { color-scheme: light dark; }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 46rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #8886; text-align: right; }
th:first-child, td:first-child { text-align: left; padding-left: 0; overflow-wrap: anywhere; }
figure { margin: 1.5rem 0; }
figcaption { font-weight: 600; }
svg { width: 100%; font-size: 13px; fill: currentColor; }
rect { fill: #3b7dd8; }
</style>"""
_WIDTH, _LABELS, _BARS, _ROW = 720, 230, 410, 22  # in the plot's own units


def page(sections: Sequence[Section]) -> Iterator[str]:
    yield _HEAD
    for number, section in enumerate(sections):
        tag = "h2" if number else "h1"
        yield f"<{tag}>{_text(section.title)}</{tag}>"
        yield from (f"<p>{_text(sentence.replace('`', ''))}</p>" for sentence in section.sentences)
        if section.rows:
            heading, *rows = section.rows
            yield from ("<table>", _row(heading, "th"), *(_row(row, "td") for row in rows), "</table>")
        for plot in section.plots:
            yield from _figure(plot)
    yield "</html>"


def _row(cells: Sequence[str], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in cells) + "</tr>"


def _figure(plot: Plot) -> Iterator[str]:
    longest = max((value for _, value in plot.bars), default=0)
    if not longest:
        return
    yield f"<figure><figcaption>{_text(plot.title)}</figcaption>"
    yield f'<svg role="img" aria-label="{_text(plot.title)}" viewBox="0 0 {_WIDTH} {_ROW * len(plot.bars)}">'
    for index, (label, value) in enumerate(plot.bars):
        top, width = index * _ROW, round(_BARS * value / longest)
        yield f'<text x="{_LABELS - 8}" y="{top + 15}" text-anchor="end">{_text(label, 30)}</text>'
        yield f'<rect x="{_LABELS}" y="{top + 3}" width="{width}" height="{_ROW - 6}"/>'
        yield f'<text x="{_LABELS + width + 6}" y="{top + 15}">{round(value, 1):,}</text>'
    yield "</svg></figure>"


def _text(text: str, limit: int = 2000) -> str:
    """In ASCII, so that the page is the same whatever the terminal's character set."""
    return html.escape(printable(text, limit)).encode("ascii", "xmlcharrefreplace").decode()
