# This is plugins/action/plan.py. The manual is beside this file.
