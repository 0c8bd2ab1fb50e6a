"""Local linear regression of many data sets that share their x. It knows no tests and no plots.

Arrays of data are (points, data sets) here, so that the innermost loops run along data sets.
"""
