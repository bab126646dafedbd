"""The first question: what predicts the outcome? ``predictor.Predictor`` answers it.

``tuning`` chooses λ, and predicts each row without having seen it. ``gain`` and
``classification`` score those predictions, and ``new_rows`` predicts others.
"""
