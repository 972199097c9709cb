"""Whether and how a column may be a feature. `procedure` applies the rules, one in each module."""
