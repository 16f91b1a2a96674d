"""Which block of the day an event falls in, given its area's variables: a multinomial logit that takes windows.

P(block j | x) = exp(x b_j) / sum_k exp(x b_k), and a window's likelihood is sum_j overlap_j P(j | x).
"""
