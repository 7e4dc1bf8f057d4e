"""The criteria that compare each of some rows, the queries, with the rows nearest to it.

`sample` draws the rows, `cells` gives every rank their columns, and `nearest` finds neighbours.
`parzen`, whose kernels are in `windows`, and `relieff` each work on this rank's share of the
queries, and add up over the ranks.
"""
