"""The formats of annotation tools and of training sets.

Every writer is given `Annotations`. `reader` tells a file's format, whose reader gives an `Export`.
"""
