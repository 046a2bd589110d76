# This is plugins/action/dry_run.py. The manual is beside this file.
