"""Numbers in the sentences of notices."""


def told_apart(score: float, threshold: float, decimals: int = 2) -> tuple[str, str]:
    """A score and its threshold, with as many more decimals as it takes to show that they differ.

    >>> told_apart(2.1312, 2.1287), told_apart(7.58, 2.85)
    (('2.131', '2.129'), ('7.58', '2.85'))
    """
    while score != threshold and round(score, decimals) == round(threshold, decimals):
        decimals += 1
    return f"{score:.{decimals}f}", f"{threshold:.{decimals}f}"
