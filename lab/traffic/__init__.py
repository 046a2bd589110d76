"""Simulated clusters of any size that answer the real ib_perf_plan as ib_perftest would. They need no root."""

from lab.traffic.simulation import Faults, Simulation, by_round
from lab.traffic.site import Card, Site, Tree, fat_tree_site

__all__ = ["Card", "Faults", "Simulation", "Site", "Tree", "by_round", "fat_tree_site"]
