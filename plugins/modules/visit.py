# This is plugins/action/visit.py. The manual is beside this file.
