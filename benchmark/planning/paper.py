"""The rows of the SEA++ paper's tables, in its order."""

BOUNDS = ("Target", "Source")
BASELINES = ("DDC", "Coral", "DANN", "BNM", "LMMD", "SDAT", "AdvSKM", "CoDATS", "CtsADA", "SLARDA", "CLUDA")
PROPOSED = ("SEA", "SEA++")
ABLATIONS = (
    "w/ Exo (w/o endo)",
    "w/ Exo + SCA",
    "w/ Exo + SCA + MGA",
    "w/ Exo + SCA + 2-order",
    "w/ Exo + iSCA",
    "w/ Exo + SFA",
    "w/ Exo + SFA + MGA",
    "w/ Exo + SFA + 2-order",
    "w/ Exo + iSFA",
)
