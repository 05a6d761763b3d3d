"""Compiled loops: arrays in, arrays out. Nothing else imports numba.

Kernels allocate nothing and check no bounds. The plain function beside each one sizes its arrays.
"""
