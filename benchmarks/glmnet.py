"""Run R's cv.glmnet, the peer that this field would pick. Debian has r-cran-glmnet."""

import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from qmib.checks import Array

# It times the calls from within R, after one to warm up, and prints the predictions.
SCRIPT = """
suppressMessages(library(glmnet))
a <- commandArgs(TRUE); sizes <- as.integer(a[3:7]); n <- sizes[1]; p <- sizes[2]
file <- file(a[1], "rb"); take <- function(count) readBin(file, "double", count)
X <- matrix(take(n * p), n); y <- take(n); folds <- take(n)
new <- matrix(take(sizes[3] * p), ncol = p); grid <- if (sizes[4]) take(sizes[4])
run <- function() suppressWarnings(
  cv.glmnet(X, y, family = a[2], lambda = grid, foldid = folds)
)
cv <- run()
times <- sapply(seq_len(sizes[5]), function(i) {
  start <- Sys.time(); run(); as.numeric(Sys.time() - start, units = "secs")
})
predicted <- predict(cv, new, s = "lambda.min", type = "response")
cat(if (sizes[5]) median(times) else 0, predicted)
"""


@cache
def is_installed() -> bool:
    command = ["Rscript", "-e", "library(glmnet)"]
    return (
        bool(shutil.which("Rscript"))
        and not subprocess.run(command, capture_output=True).returncode
    )


def cv_glmnet(
    X: Array, y: Array, folds: Array, new: Array, grid: Array, repeats: int = 0
) -> tuple[float, Array]:
    """Return its median time, and its predictions for ``new``. Folds count from 1."""
    family = "binomial" if set(y) == {0, 1} else "gaussian"
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "data"), Path(folder, "cv.R")
        np.concatenate(
            [X.T.ravel(), y, folds, new.T.ravel(), grid], dtype=float
        ).tofile(data)
        script.write_text(SCRIPT)
        sizes = map(str, (*X.shape, len(new), len(grid), repeats))
        done = subprocess.run(
            ["Rscript", script, data, family, *sizes],
            capture_output=True,
            text=True,
            check=True,
        )
    seconds, *predicted = map(float, done.stdout.split())
    return seconds, np.array(predicted)
