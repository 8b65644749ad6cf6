"""Whether a result is right: the one rule, for every command and test. docs/judge.md states it.

`recanon export` copies into its file the top-level definitions that a graph needs, so names are unique across
these modules, imports take one line, and an operator is named only in a decorator.
"""
