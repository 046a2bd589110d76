# Compiled from modules/ib_planner.cpp, and run by plugins/action/plan.py. The manual is beside this file.
