import numpy as np
import pandas as pd

import plotstyle


def test_plotstyle():
    assert plotstyle.setup().__name__ == "matplotlib.pyplot"
    frame = pd.DataFrame({"a": [-1e-17, np.nan], "b": [0.5, 0.25], "n": [1, 2]})
    shown = plotstyle.table(frame, {"b": ".0%"}).to_numpy().tolist()
    assert shown == [["0.00", "50%", "1"], ["–", "25%", "2"]]
    assert "<p>&lt;b&gt;$x_1$</p>" in plotstyle.Prose("<b>$x_1$")._repr_html_()
