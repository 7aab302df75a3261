"""Traffic with markup in it, and checks on a page in the browser."""

from tests.support import corpus
from tests.support.processes import eventually

MARKUP = "<img src=x onerror=window.hit=1></script>"


def marked_up(rows):
    """With markup for a class."""
    name = {"positive": MARKUP, "negative": "negative"}
    return [
        row | {"label": name[row["label"]], "probabilities": {name[k]: p for k, p in row["probabilities"].items()}}
        for row in rows
    ]


DRIFTED = [
    row | {"text": f"{row['text']} {MARKUP}"}
    for row in marked_up(corpus.reviews(300, 3, accuracy=0.6, nouns=corpus.GADGETS))
]


def fits_a_phone(page):
    size = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 740})
    eventually(lambda: page.evaluate("document.documentElement.scrollWidth") <= 360, 20)  # charts follow in a moment
    page.set_viewport_size(size)


def chart(page, box, expression):
    """Of the uPlot chart in that box, which the expression knows as `chart`."""
    page.locator(f"{box} canvas").wait_for()
    return page.locator(box).evaluate(f"({{chart}}) => {expression}")


def hover(page, box, x):
    """The tip at that value of the chart's x."""
    left = chart(page, box, f"chart.valToPos({x}, 'x')")
    page.locator(f"{box} .u-over").hover(position={"x": left, "y": 40})
    return page.locator(f"{box} .tip")


def column(page, table, number):
    """The first line of each cell."""
    return [text.split("\n")[0] for text in page.locator(f"{table} td:nth-child({number})").all_inner_texts()]
