"""The report as one HTML page, with no script and nothing to fetch."""

import html
import importlib.resources
from collections.abc import Iterator, Sequence

from hawkeye_mem.answers.report.sections import Plot, Section
from hawkeye_mem.base.text import printable

_WIDTH, _LABELS, _BARS, _ROW = 720, 230, 410, 22  # in the plot's own units


def page(sections: Sequence[Section]) -> Iterator[str]:
    yield importlib.resources.files("hawkeye_mem.answers.report").joinpath("head.html").read_text("ascii")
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
    """The text, escaped for HTML."""
    # In ASCII, so that the page is the same whatever the terminal's character set.
    return html.escape(printable(text, limit)).encode("ascii", "xmlcharrefreplace").decode()
