"""Finite Markov decision processes, and the ways to make one."""
