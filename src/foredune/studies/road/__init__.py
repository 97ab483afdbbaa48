"""The road study.

Its modules cite "Importance of Pre-Storm Morphological Factors in Determination of Coastal Highway
Vulnerability" as the reference study.
"""
